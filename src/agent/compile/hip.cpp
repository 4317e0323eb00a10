#include "agent/compile/compile.hpp"
#include "agent/compile/hip_plan.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

/// Whether `code` has each kernel that a host's object can launch. clang gives each a function on
/// the host, whose mangled name is the kernel's with a prefix, and so with a greater length before
/// it.
bool has_all_kernels(std::string_view code, std::string_view object) {
  constexpr std::string_view prefix = "__device_stub__";
  for (std::size_t at = 0; (at = object.find(prefix, at)) != std::string_view::npos;
       at += prefix.size()) {
    const std::size_t start = object.rfind('\0', at) + 1;
    std::string_view before = object.substr(start, at - start);
    // Debug information has the plain names too.
    if (before.find("_Z") == std::string_view::npos) continue;
    before.remove_prefix(before.find("_Z"));
    std::string_view after = object.substr(at + prefix.size());
    after = after.substr(0, after.find_first_of(std::string_view("\0.", 2)));
    bool is_there = false;
    // The name of a namespace may end in digits of its own.
    for (std::size_t digits = before.size() - 1;
         const auto length = parse_natural(before.substr(digits)); --digits) {
      const std::string kernel = std::string(before.substr(0, digits)) +
                                 std::to_string(*length - std::ssize(prefix)) + std::string(after);
      is_there = is_there || code.find(kernel + ".kd") != std::string_view::npos;
    }
    if (!is_there) return false;
  }
  return true;
}

class HipCompile {
 public:
  explicit HipCompile(Compile& compile) : compile_(compile) {
    if (const Flag* flag = compile.line.find({Flag::Role::whole_call}))
      throw NotUnderstood(flag->words[0]);
    Strings dry_run = compile.line.command();
    dry_run.emplace_back("-###");
    const Ran ran = compile.steps.run(compile.first_step("plan", dry_run));
    if (ran.exit_code != 0) throw NotUnderstood("an error of its driver");
    plan_ = parse_hip_plan(ran.errors, step_folder);
    compile.messages += plan_.messages;
  }

  void run() {
    std::vector<CompileStep> preprocessors;
    for (const HipPlan::Target& target : plan_.targets)
      preprocessors.push_back(preprocessor_of(target.name, target.compile));
    preprocessors.push_back(preprocessor_of("host", plan_.host));
    compile_.preprocess(std::move(preprocessors), false);
    compile_.require_faithful_text();
    try {
      compile_.attempt([&] { return compile(); });
    } catch (const StepFailed& failed) {
      if (glob_matches("back-end *", failed.step)) throw;
      // From the source, clang explains an error better, and some warnings are not given.
      throw NotUnderstood("an error of its step " + failed.step);
    }
    compile_.deliver(file_of("host", ".o"), value_of(plan_.host, "-o"));
  }

 private:
  static std::string file_of(const std::string& pass, const char* ending) {
    return std::string(step_folder) + '/' + pass + ending;
  }

  /// Every pass would write the list of dependencies, and the host's comes last.
  [[nodiscard]] CompileStep preprocessor_of(const std::string& pass, const Strings& command) const {
    using enum Flag::Role;
    CommandLine line = CommandLine(Driver::clang, command).without({makes_object, output});
    if (pass != "host")
      line = line.without({lists_dependencies, depfile, dependency_target, phony_dependencies});
    CompileStep step = compile_.first_step("preprocess " + pass, line.command());
    step.outputs = {file_of(pass, ".ii")};
    append(step.command, {"-E", "-o", step.outputs[0]});
    return step;
  }

  /// clang names a file by a hash of all its arguments. Only the host's object makes that name
  /// public, so the targets can do with one that outlasts any edit.
  [[nodiscard]] Strings front_end(const std::string& pass, const Strings& command) const {
    CommandLine line = CommandLine(Driver::clang, command).after_preprocessor();
    const bool sets_id = line.has(Flag::Role::unit_id) && !compile_.line.has(Flag::Role::unit_id);
    Strings words = (sets_id ? line.without({Flag::Role::unit_id}) : line).command();
    if (sets_id) {
      std::string identity = value_of(command, "-main-file-name");
      if (pass == "host") identity = compile_.text_digest();
      // An object that has no code for its flags may still be linked beside another of its source.
      for (const Flag& flag : compile_.line.flags) {
        if (pass == "host" && flag.name == "-D") identity += '\n' + flag.value;
      }
      words.push_back("-cuid=" + sha256(identity).substr(0, 16));
    }
    append(words, {"-Wfatal-errors", "-undef", "-x", "hip-cpp-output", file_of(pass, ".ii")});
    return words;
  }

  [[nodiscard]] std::string run_step(const std::string& name, Strings command,
                                     const std::string& output) const {
    if (!contains(command, output) && name != "bundle") append(command, {"-o", output});
    return compile_.steps.restore_or_run(compile_.later_step(name, std::move(command), {output}));
  }

  /// The bitcode between the two ends holds no host code, so an edit of that stops there.
  [[nodiscard]] std::string compile_target(const HipPlan::Target& target) const {
    const std::string bitcode = file_of(target.name, ".bc");
    Strings front = CommandLine(Driver::clang, front_end(target.name, target.compile))
                        .without({Flag::Role::makes_object})
                        .command();
    append(front, {"-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes"});
    std::string messages = run_step("front-end " + target.name, front, bitcode);

    CommandLine back = CommandLine(Driver::clang, target.compile)
                           .after_preprocessor()
                           .without({Flag::Role::unit_id});
    std::erase_if(back.flags, [](const Flag& flag) { return flag.name.starts_with("-mlink-"); });
    Strings command = back.command();
    append(command, {"-x", "ir", bitcode});
    messages += run_step("back-end " + target.name, command, value_of(target.compile, "-o"));
    return messages + run_step("link " + target.name, target.link, value_of(target.link, "-o"));
  }

  void require_kernels() const {
    const std::string object = read_file(file_of("host", ".o"));
    for (const HipPlan::Target& target : plan_.targets) {
      if (!has_all_kernels(read_file(value_of(target.link, "-o")), object))
        throw StepFailed("host", {.exit_code = 1});
    }
  }

  [[nodiscard]] std::string compile() const {
    std::vector<StepRunner::Work> works;
    for (const HipPlan::Target& target : plan_.targets)
      works.emplace_back([&] { return compile_target(target); });
    std::string messages = compile_.steps.side_by_side(works);
    messages += run_step("bundle", plan_.bundle, value_of(plan_.host, "-fcuda-include-gpubinary"));
    messages += run_step("host", front_end("host", plan_.host), file_of("host", ".o"));
    if (compile_.hiding == Compile::Hiding::from_gpus) require_kernels();
    return messages;
  }

  Compile& compile_;
  HipPlan plan_;
};

}  // namespace

void compile_hip(Compile& compile) { HipCompile(compile).run(); }

}  // namespace wheelgrid
