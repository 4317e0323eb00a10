#include "agent/compile/nvcc_plan.hpp"

#include <map>
#include <set>
#include <utility>

#include "base/files.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

/// `arguments` without these options and the value that follows each.
Strings without_options(const Strings& arguments, const Strings& options) {
  Strings rest;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (contains(options, arguments[at])) {
      ++at;
    } else {
      rest.push_back(arguments[at]);
    }
  }
  return rest;
}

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
  } else if (program == "fatbinary" && plan.fatbinary.command.empty()) {
    constexpr std::string_view option = "--embedded-fatbin=";
    plan.fatbinary.command = command;
    for (const std::string& word : command) {
      if (word.starts_with(option)) plan.fatbinary.outputs = {word.substr(option.size())};
    }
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
  if (plan.targets.empty() || plan.fatbinary.outputs.empty() || plan.host.empty() ||
      !is_made(plan.cudafe) ||
      !std::all_of(plan.targets.begin(), plan.targets.end(),
                   [&](const NvccPlan::Target& target) { return is_made(target.cicc); }))
    throw NotUnderstood("the steps of this toolkit");
}

/// nvcc leaves the target out of a name where there is only one. A second would change the key.
void name_files_by_target(NvccPlan& plan, const std::string& folder) {
  std::map<std::string, std::string> names;
  std::vector<NvccStep*> steps = {&plan.cudafe, &plan.fatbinary};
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
      names[ptxas.outputs[0]] = start + '.' + sha256(join(options, "\n")).substr(0, 16) + ".cubin";
      steps.push_back(&ptxas);
    }
  }
  const std::string stub = folder + '/' + value_after(plan.cudafe.command, "--stub_file_name");
  if (!names.contains(stub)) throw NotUnderstood("the steps of this toolkit");
  plan.stub = names[stub];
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

CommandLine with_hidden_flags(CommandLine line, const Variables& env) {
  const auto add = [&](const std::string& text) {
    const CommandLine more(Driver::nvcc, tokens("nvcc " + text, " \t\r\n\"'"));
    line.flags.insert(line.flags.end(), more.flags.begin(), more.flags.end());
  };
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (env.contains(name)) add(env.at(name));
  }
  std::set<std::string> files;
  for (std::size_t at = 0; at < line.flags.size(); ++at) {
    if (line.flags[at].role != Flag::Role::options_file) continue;
    for (const std::string& file : tokens(line.flags[at].value, ",")) {
      if (fs::is_regular_file(file) && files.insert(file).second) add(read_file(file));
    }
  }
  return line;
}

}  // namespace wheelgrid
