#include "agent/compile/step.hpp"

#include <unistd.h>

#include "agent/compile/symbols.hpp"
#include "base/owned.hpp"
#include "base/spawn.hpp"

namespace wheelgrid {

Compiled compile_plainly(const Strings& command, const CompileContext& context,
                         std::string reason) {
  const Slot slot = Slot::take(context.pool);
  return {.exit_code = run_attached({command, context.env}), .reason = std::move(reason)};
}

Ran run_step(const Strings& command, const CompileContext& context, const std::stop_token& stop) {
  const Slot slot = Slot::take(context.pool, stop);
  const File said = nameless_file(context.scratch);
  Ran ran{
      run_attached({.argv = command, .env = context.env, .output = &said, .errors = &said}, stop)};
  ::lseek(said.descriptor(), 0, SEEK_SET);
  said.read([&](std::string_view piece) { ran.messages += piece; });
  return ran;
}

std::string describe_program(const std::string& name, const CompileContext& context) {
  const auto variable = [&](const char* key) {
    return context.env.contains(key) ? context.env.at(key) : "";
  };
  const auto found = find_on_path(name, variable("PATH"));
  if (!found) return name;
  const fs::path file = fs::canonical(*found);
  constexpr std::uintmax_t largest_script = 65536;
  const std::uintmax_t size = fs::file_size(file);
  const bool is_known = size > largest_script && context.places.is_installed(file);
  return pack({name, file, is_known ? std::to_string(size) : read_file(file),
               variable("COMPILER_PATH"), variable("GCC_EXEC_PREFIX"),
               variable("CCC_OVERRIDE_OPTIONS")});
}

Preprocessed::Preprocessed(std::string whole, const CompileContext& context)
    : text(std::move(whole)), files(included_files(text)) {
  const auto is_python = [&](const std::string& file) { return context.places.is_python(file); };
  if (std::any_of(files.begin(), files.end(), is_python))
    python = find_python_use(text, context.places);
}

bool Preprocessed::names_real_files() const {
  return !files.empty() && std::all_of(files.begin(), files.end(), [](const std::string& file) {
    return fs::is_regular_file(file);
  });
}

Strings project_texts(const Preprocessed& source, const Places& places) {
  Strings texts;
  for (const std::string& file : source.files) {
    if (!places.is_installed(file) && !places.is_python(file)) texts.push_back(read_file(file));
  }
  return texts;
}

std::optional<Compiled> restore_object(const ObjectKeys& keys, const fs::path& output,
                                       const StepCache& cache) {
  for (const Strings* key : {&keys.shared, &keys.exact}) {
    const auto found = key->empty() ? std::nullopt : cache.find(*key);
    if (!found || found->size() != 2) continue;
    // It may be a hard link to another file.
    if (fs::is_regular_file(output)) Owned::requested(output).remove();
    Owned::requested(output).write(found->at(1));
    File::standard_error().write(found->at(0));
    return Compiled{.is_hit = true,
                    .reason = key == &keys.shared ? "it includes Python.h, but uses nothing of it"
                                                  : "it is the same once preprocessed"};
  }
  return std::nullopt;
}

std::string keep_object(const ObjectKeys& keys, const fs::path& output, const std::string& messages,
                        const StepCache& cache) {
  if (!fs::is_regular_file(output)) return {};
  const Strings files = {messages, read_file(output)};
  const bool is_tied = !keys.shared.empty() && needs_python_symbols(files[1]);
  cache.keep(keys.shared.empty() || is_tied ? keys.exact : keys.shared, files);
  return is_tied ? "; its headers put code for this Python into its object" : "";
}

}  // namespace wheelgrid
