#include "agent/compile/hip_plan.hpp"

#include <map>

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

std::string name_of(const Strings& pass) {
  std::string name = value_of(pass, "-target-cpu");
  for (const std::string& word : pass) {
    if (matches_any(word, {"[+-]xnack", "[+-]sramecc"})) name += word;
  }
  return name;
}

void name_files_by_target(HipPlan& plan, const std::string& folder) {
  std::map<std::string, std::string> names = {
      {value_of(plan.host, "-fcuda-include-gpubinary"), folder + "/bundle"}};
  std::vector<Strings*> commands = {&plan.bundle, &plan.host};
  for (HipPlan::Target& target : plan.targets) {
    names[value_of(target.compile, "-o")] = folder + '/' + target.name + ".o";
    names[value_of(target.link, "-o")] = folder + '/' + target.name + ".out";
    commands.insert(commands.end(), {&target.compile, &target.link});
  }
  for (Strings* command : commands) {
    for (std::string& word : *command) {
      for (const auto& [old, name] : names) word = replace_all(word, old, name);
    }
  }
}

}  // namespace

HipPlan parse_hip_plan(const std::string& dry_run, const std::string& folder) {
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
    plan.targets.push_back({name_of(commands[at]), commands[at], commands[at + 1]});
  if (!std::all_of(plan.targets.begin(), plan.targets.end(), is_target) ||
      !runs(plan.bundle, "clang-offload-bundler*") || !is_pass(plan.host) ||
      !contains(plan.host, "-fcuda-include-gpubinary"))
    throw NotUnderstood("its steps");
  name_files_by_target(plan, folder);
  return plan;
}

}  // namespace wheelgrid
