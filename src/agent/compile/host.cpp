#include "agent/compile/host_flags.hpp"
#include "agent/compile/step.hpp"

namespace wheelgrid {
namespace {

ObjectKeys host_keys(const Strings& command, const HostFlags& flags, const Preprocessed& source,
                     const CompileContext& context) {
  Strings common = {"host", describe_program(command[0], context), pack(flags.deciding)};
  if (flags.records_source) {
    append(common,
           {fs::current_path(), pack(without_options(command, {"-o", "-MF", "-MT", "-MQ"}))});
  }
  append(common, project_texts(source, context.places));
  ObjectKeys keys{.exact = common};
  append(keys.exact, {"exact", source.text});
  if (!flags.records_source && source.depends_on_python_at_most(PythonUse::Extent::nothing)) {
    keys.shared = common;
    append(keys.shared, {"shared", source.python->text});
  }
  return keys;
}

std::string reason_to_compile(const HostFlags& flags, const Preprocessed& source) {
  if (!source.python) return "new or changed";
  if (!source.python->reason.empty())
    return "new or changed for this Python: " + source.python->reason;
  return flags.records_source ? "new or changed for this Python: it has -g or -flto"
                              : "new or changed";
}

}  // namespace

Compiled compile_host(const Strings& command, const CompileContext& context) {
  if (context.cache == nullptr) return compile_plainly(command, context, {});
  const HostFlags flags = read_host_flags({command.begin() + 1, command.end()});
  const auto plainly = [&](const std::string& cause) {
    return compile_plainly(command, context, "new or changed; not shared because of " + cause);
  };
  if (!flags.unknown.empty()) return plainly(flags.unknown);
  if (context.env.contains("CCC_OVERRIDE_OPTIONS")) return plainly("CCC_OVERRIDE_OPTIONS");

  // This also writes the dependency file, which a hit would leave out.
  const fs::path text = context.scratch / "source.i";
  Strings preprocess = without_options(command, {"-o"});
  std::erase(preprocess, "-c");
  append(preprocess, {"-E", "-o", text});
  if (contains(command, "-MD") && !flags.names_target) append(preprocess, {"-MQ", flags.output});
  if (run_step(preprocess, context).exit_code != 0 || !fs::exists(text))
    return plainly("an error of the preprocessor");
  const Preprocessed source(read_file(text), context);
  if (assembler_reads_files(source.text)) return plainly(".incbin or .include");
  if (!source.names_real_files()) return plainly("its line markers");

  const ObjectKeys keys = host_keys(command, flags, source, context);
  if (const auto hit = restore_object(keys, flags.output, *context.cache)) return *hit;
  const Ran ran = run_step(command, context);
  File::standard_error().write(ran.messages);
  std::string reason = reason_to_compile(flags, source);
  if (ran.exit_code == 0) reason += keep_object(keys, flags.output, ran.messages, *context.cache);
  return {.exit_code = ran.exit_code, .reason = reason};
}

}  // namespace wheelgrid
