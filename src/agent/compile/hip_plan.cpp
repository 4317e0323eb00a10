#include "agent/compile/hip_plan.hpp"

#include "base/files.hpp"

namespace wheelgrid {
namespace {

bool is_pass(const Strings& command) {
  return command.size() > 4 && command[1] == "-cc1" && value_of(command, "-x") == "hip" &&
         (contains(command, "-emit-obj") || contains(command, "-emit-llvm-bc")) &&
         !value_of(command, "-o").empty();
}

bool runs(const Strings& command, const char* program) {
  return glob_matches(program, fs::path(command[0]).filename());
}

bool is_target(const HipPlan::Target& target) {
  return is_pass(target.compile) && contains(target.compile, "-fcuda-is-device") &&
         runs(target.link, "*lld*") && contains(target.link, value_of(target.compile, "-o")) &&
         !value_of(target.link, "-o").empty();
}

}  // namespace

HipPlan parse_hip_plan(const std::string& dry_run) {
  HipPlan plan;
  std::vector<Strings> commands;
  for (const std::string& line : tokens(dry_run, "\n")) {
    if (line.starts_with(" \"")) {
      commands.push_back(shell_words(line, {}));
    } else if (glob_matches("*: error: *", line)) {
      throw NotUnderstood("an error of its driver");
    } else if (glob_matches("*: warning: *", line)) {
      plan.messages += line + '\n';
    }
  }
  if (commands.size() < 4 || commands.size() % 2 != 0) throw NotUnderstood("its steps");
  plan.host = commands.back();
  plan.bundle = commands.end()[-2];
  for (std::size_t at = 0; at + 2 < commands.size(); at += 2)
    plan.targets.push_back({commands[at], commands[at + 1]});
  if (!std::all_of(plan.targets.begin(), plan.targets.end(), is_target) ||
      !runs(plan.bundle, "clang-offload-bundler*") || !is_pass(plan.host) ||
      !contains(plan.host, "-fcuda-include-gpubinary"))
    throw NotUnderstood("its steps");
  return plan;
}

HostFlags read_hip_flags(const Strings& arguments) {
  Strings rest;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    const std::string next = at + 1 < arguments.size() ? arguments[at + 1] : "";
    if ((word == "-x" && next == "hip") || (word == "-mllvm" && next.starts_with("-amdgpu-"))) {
      ++at;
    } else if (!matches_any(word, {"-xhip", "[!-@]*.hip", "[!-@]*.cu", "--offload-arch=*",
                                   "--cuda-gpu-arch=*", "--offload-compress", "-cuid=*",
                                   "-nogpuinc", "-nogpulib", "--rocm-path=*", "--hip-path=*",
                                   "--hip-version=*", "--hip-device-lib-path=*", "--hip-link",
                                   "--driver-mode=g++", "--gcc-toolchain=*", "--gcc-install-dir=*",
                                   "--gpu-max-threads-per-block=*"})) {
      rest.push_back(word);
    }
  }
  HostFlags flags = read_host_flags(rest);
  if (!flags.unknown.empty()) throw NotUnderstood(flags.unknown);
  return flags;
}

Strings without_dependencies(const Strings& pass) {
  Strings rest = without_options(pass, {"-dependency-file", "-MT"});
  std::erase_if(
      rest, [](const std::string& word) { return word == "-sys-header-deps" || word == "-MP"; });
  return rest;
}

Strings as_preprocessor(const Strings& pass, const std::string& output) {
  Strings command = without_options(pass, {"-o"});
  std::erase_if(command, [](const std::string& word) {
    return word == "-emit-obj" || word == "-emit-llvm-bc";
  });
  // Its warnings come again from the compile.
  append(command, {"-E", "-w", "-o", output});
  return command;
}

}  // namespace wheelgrid
