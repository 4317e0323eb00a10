#include "agent/compile/compile.hpp"
#include "agent/compile/dry_run.hpp"

namespace wheelgrid {
namespace {

void require_one_c_file(const Compile& compile) {
  using enum Flag::Role;
  const CommandLine& line = compile.line;
  if (const Flag* flag = line.find({whole_call, unknown, other_input, offload_arch}))
    throw NotUnderstood(flag->words[0]);
  if (compile.env.contains("CCC_OVERRIDE_OPTIONS")) throw NotUnderstood("CCC_OVERRIDE_OPTIONS");
  const std::string written_in = line.value(language);
  if (std::ranges::count(line.flags, source, &Flag::role) != 1)
    throw NotUnderstood("its several sources");
  if (line.find({source, language})->role != source ||
      (written_in.empty() ? matches_any(line.value(source), {"*.[sS]"})
                          : written_in != "c" && written_in != "c++"))
    throw NotUnderstood("its language");
}

Strings preprocessor_of(const CommandLine& line, const std::string& object,
                        const std::string& text) {
  using enum Flag::Role;
  Strings command = line.without({output, makes_object}).command();
  append(command, {"-E", "-o", text});
  // Or the text would not show that a precompiled header stands in for a header.
  if (line.driver == Driver::gcc) command.emplace_back("-fpch-preprocess");
  if (!line.has(lists_dependencies)) return command;
  if (!line.has(dependency_target)) append(command, {"-MQ", object});
  if (!line.has(depfile)) append(command, {"-MF", fs::path(object).replace_extension("d")});
  return command;
}

}  // namespace

void compile_host(Compile& compile) {
  require_one_c_file(compile);
  const CommandLine& line = compile.line;
  const fs::path source = line.value(Flag::Role::source);
  const std::string stem = std::string(step_folder) + '/' + source.stem().string();
  // By these endings, `c++` takes a C file for C++ as it would have.
  const std::string text = stem + (source.extension() == ".c" ? ".i" : ".ii");
  const std::string object = stem + ".o";
  const std::string output = line.has(Flag::Role::output) ? line.value(Flag::Role::output)
                                                          : fs::path(object).filename().string();

  CompileStep preprocessor = compile.first_step("preprocess", preprocessor_of(line, output, text));
  preprocessor.outputs = {text};
  compile.preprocess({preprocessor}, line.driver == Driver::gcc);
  compile.require_faithful_text();

  Strings command = line.after_preprocessor().command();
  // An error is left to the plain compiler, so the first is enough.
  command.emplace_back("-Wfatal-errors");
  // clang would expand its own macros again.
  if (line.driver == Driver::clang) append(command, {"-Qunused-arguments", "-Xclang", "-undef"});
  if (const std::string language = line.value(Flag::Role::language); !language.empty())
    append(command, {"-x", language == "c" ? "cpp-output" : "c++-cpp-output"});
  append(command, {text, "-o", object});
  try {
    compile.attempt([&] {
      return compile.steps.restore_or_run(compile.later_step("compile", command, {object}));
    });
  } catch (const StepFailed&) {
    // From the source, the compiler explains an error better, and some warnings are not given.
    throw NotUnderstood("an error in its preprocessed text");
  }
  compile.deliver(object, output);
}

}  // namespace wheelgrid
