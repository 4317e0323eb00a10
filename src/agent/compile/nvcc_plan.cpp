#include "agent/compile/nvcc_plan.hpp"

#include <map>
#include <utility>

#include "agent/compile/host_flags.hpp"
#include "base/files.hpp"

namespace wheelgrid {
namespace {

std::string value_after(const Strings& words, const std::string& option) {
  std::string value = value_of(words, option);
  if (value.empty())
    throw NotUnderstood(fs::path(words.at(0)).filename().string() + " without " + option);
  return value;
}

/// The one intermediate file that follows no option of `known`.
std::string input_of(const Strings& command, const Strings& known, const std::string& folder) {
  Strings files = without_options(command, known);
  std::erase_if(files, [&](const std::string& word) { return word.find(folder) == word.npos; });
  if (files.size() != 1 || !files[0].starts_with(folder))
    throw NotUnderstood("the files of " + fs::path(command[0]).filename().string());
  return files[0];
}

void add_step(NvccPlan& plan, Strings command, const std::string& folder) {
  const std::string program = fs::path(command.at(0)).filename();
  // The id that these make up holds a process number, and the targets would wait for it.
  std::erase(command, "--gen_module_id_file");
  if (program == "cudafe++" && plan.cudafe.command.empty()) {
    plan.module_id = value_after(command, "--module_id_file_name");
    plan.source = value_after(command, "--orig_src_path_name");
    plan.cudafe = {command,
                   input_of(command, {"--gen_c_file_name", "--module_id_file_name"}, folder),
                   {value_after(command, "--gen_c_file_name")}};
  } else if (program == "cicc") {
    const Strings known = {"-o", "--module_id_file_name", "--gen_c_file_name", "--stub_file_name",
                           "--gen_device_file_name"};
    plan.targets.push_back(
        {{command,
          input_of(command, known, folder),
          {value_after(command, "-o"), value_after(command, "--stub_file_name")}}});
  } else if (program == "ptxas") {
    const NvccStep step{command, input_of(command, {"-o"}, folder), {value_after(command, "-o")}};
    const auto target =
        std::find_if(plan.targets.begin(), plan.targets.end(),
                     [&](const auto& each) { return each.cicc.outputs[0] == step.input; });
    if (target == plan.targets.end()) throw NotUnderstood("the input of ptxas");
    target->ptxas.push_back(step);
  } else if (program == "fatbinary" && plan.fatbinary.empty()) {
    plan.fatbinary = command;
  } else if (contains(command, "-E")) {
    plan.preprocessors.push_back({command, {}, {value_after(command, "-o")}});
  } else if (contains(command, "-c") && plan.host.empty()) {
    plan.host = command;
  } else if (program != "rm") {
    throw NotUnderstood("the step " + program);
  }
}

void check_plan(const NvccPlan& plan) {
  if (plan.cudafe.command.empty()) throw NotUnderstood("a source that is not CUDA");
  const auto is_made = [&](const NvccStep& step) {
    return std::any_of(plan.preprocessors.begin(), plan.preprocessors.end(),
                       [&](const NvccStep& maker) { return maker.outputs[0] == step.input; });
  };
  if (plan.targets.empty() || plan.fatbinary.empty() || plan.host.empty() ||
      !is_made(plan.cudafe) ||
      !std::all_of(plan.targets.begin(), plan.targets.end(),
                   [&](const NvccPlan::Target& target) { return is_made(target.cicc); }))
    throw NotUnderstood("the steps of this toolkit");
}

/// nvcc leaves the target out of a name where there is only one. A second would change the key.
void name_files_by_target(NvccPlan& plan, const std::string& folder) {
  std::map<std::string, std::string> names;
  std::vector<NvccStep*> steps = {&plan.cudafe};
  for (NvccStep& step : plan.preprocessors) steps.push_back(&step);
  for (NvccPlan::Target& target : plan.targets) {
    const Strings& cicc = steps.emplace_back(&target.cicc)->command;
    const std::string start = folder + '/' + value_after(cicc, "-arch");
    names[target.cicc.input] = start + ".ii";
    names[target.cicc.outputs[0]] = start + ".ptx";
    names[target.cicc.outputs[1]] = start + ".stub.c";
    names[value_after(cicc, "--gen_c_file_name")] = start + ".c";
    names[value_after(cicc, "--gen_device_file_name")] = start + ".gpu";
    for (NvccStep& ptxas : target.ptxas) {
      Strings options = without_options(ptxas.command, {"-o"});
      std::erase(options, ptxas.input);
      names[ptxas.outputs[0]] = start + '.' + stable_id(options) + ".cubin";
      steps.push_back(&ptxas);
    }
  }
  const std::string stub = folder + '/' + value_after(plan.cudafe.command, "--stub_file_name");
  if (!names.contains(stub)) throw NotUnderstood("the steps of this toolkit");
  names[fs::path(stub).filename()] = fs::path(names[stub]).filename();
  names[plan.cudafe.outputs[0]] =
      folder + '/' + fs::path(plan.source).stem().string() + ".cudafe1.cpp";

  const auto give_name = [&](std::string& word) {
    // fatbinary has them at the ends of its words.
    const std::size_t at =
        word.starts_with("--image") ? std::min(word.find(folder), word.size()) : 0;
    if (const auto found = names.find(word.substr(at)); found != names.end())
      word = word.substr(0, at) + found->second;
  };
  for (NvccStep* step : steps) {
    std::for_each(step->command.begin(), step->command.end(), give_name);
    std::for_each(step->outputs.begin(), step->outputs.end(), give_name);
    give_name(step->input);
  }
  std::for_each(plan.fatbinary.begin(), plan.fatbinary.end(), give_name);
  std::for_each(plan.host.begin(), plan.host.end(), give_name);
}

}  // namespace

NvccPlan parse_nvcc_plan(const std::string& dry_run, const std::string& folder) {
  constexpr std::string_view dependencies = "-- Filter Dependencies -- > ";
  NvccPlan plan;
  for (const std::string& printed : tokens(dry_run, "\n")) {
    if (!printed.starts_with("#$ ")) {
      plan.messages += printed + '\n';
      continue;
    }
    const std::string line = printed.substr(3);
    if (const std::size_t end = line.find_first_not_of(variable_letters);
        end != std::string::npos && line[end] == '=') {
      plan.variables[line.substr(0, end)] = line.substr(end + 1);
    } else if (line.starts_with(dependencies)) {
      plan.depfile = line.substr(dependencies.size());
    } else {
      add_step(plan, shell_words(line, plan.variables), folder);
    }
  }
  check_plan(plan);
  name_files_by_target(plan, folder);
  return plan;
}

NvccFlags read_nvcc_flags(const Strings& arguments, const Variables& env) {
  // The pool decides how many steps run at once.
  NvccFlags flags{.arguments = arguments};
  std::erase_if(flags.arguments, [](const std::string& word) {
    return matches_any(word, {"--threads=*", "-t=*", "-t[0-9]*"});
  });
  Strings words = flags.arguments;
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (env.contains(name)) append(words, tokens(env.at(name)));
  }
  constexpr std::size_t most_words = 100000;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word = words[at];
    const std::string next = at + 1 < words.size() ? words[at + 1] : "";
    if (matches_any(word, {"-X*", "--*-options"}) && !contains(word, '=') && !contains(word, ',')) {
      ++at;
    } else if (matches_any(word, {"--options-file", "-optf"}) && fs::is_regular_file(next) &&
               words.size() < most_words) {
      append(words, tokens(read_file(next), " \t\r\n\"'"));
    } else if (matches_any(word, {"-MT", "--dependency-target-name"})) {
      flags.dependency_target = next;
    } else if (matches_any(word, {"-MP", "--generate-dependency-targets"})) {
      flags.lists_phony_targets = true;
    } else if (matches_any(word, {"-keep*",
                                  "--keep",
                                  "--keep-dir*",
                                  "*-save-temps",
                                  "-v",
                                  "--verbose",
                                  "*-dryrun",
                                  "-time*",
                                  "--time*",
                                  "-clean*",
                                  "--clean*",
                                  "*-in-ptx",
                                  "*-time-trace*",
                                  "-odir*",
                                  "--output-directory*",
                                  "-objtemp",
                                  "--objdir*",
                                  "-MT=*",
                                  "--dependency-target-name=*",
                                  "--options-file*",
                                  "-optf*",
                                  "-MMD"}) &&
               !word.ends_with("-keep-device-functions")) {
      throw NotUnderstood(word);
    }
  }
  return flags;
}

}  // namespace wheelgrid
