#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "cli/commands.hpp"
#include "matrix/document.hpp"

namespace wheelgrid {
namespace {

// Each asks the binary, and never expands what it answers.
const std::map<std::string, const char*> scripts = {{"bash", R"sh(_wheelgrid() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$(printf %q "$word")")
  done < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _wheelgrid wheelgrid
)sh"},
                                                    {"zsh", R"sh(#compdef wheelgrid
_wheelgrid() {
  local -a found
  found=(${(f)"$($words[1] __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] = _wheelgrid ]]; then _wheelgrid; else compdef _wheelgrid wheelgrid; fi
)sh"},
                                                    {"fish", R"sh(function __wheelgrid
  set -l words (commandline -opc)
  set -l last (commandline -ct)
  set -l found ($words[1] __complete $words[2..] "$last" 2>/dev/null)
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$last"; end
end
complete -c wheelgrid -f -a '(__wheelgrid)'
)sh"}};

/// The cells, profiles or runs that the command line so far leads to.
Strings names_of(const std::string& kind, const Globals& given) {
  Strings names;
  try {
    if (kind == "cell" || kind == "cells") {
      for (const Cell& cell : load_matrix(Selection().request(given)).cells)
        names.push_back(cell.name);
    } else if (kind == "--profile") {
      const Value document = read_document(given.matrix.path());
      if (document.find("profile") == nullptr) return names;
      for (const Value& profile : document.find("profile")->items) names.push_back(profile.key);
    } else if (kind == "run" || kind == "--run") {
      names.emplace_back("latest");
      for (const RunRecord& run : given.read_store().runs.all()) names.push_back(run.id);
    } else if (kind == "shell") {
      for (const auto& script : scripts) names.push_back(script.first);
    }
  } catch (const std::exception&) {
    return {};
  }
  return names;
}

/// What may stand on a command line once it has reached some command.
struct Vocabulary {
  const CliCommand* command = nullptr;
  Strings flags = {"-h", "--help", "--version"};
  std::map<std::string, Strings> options;  // Those that take a value, with its choices.
  std::string positional;                  // The name of the command's first.

  void enter(const CliCommand& next) {
    command = &next;
    positional.clear();
    for (const Option& option : next.options) {
      for (const std::string& name : option.help.empty() ? Strings() : split(option.names, ',')) {
        if (!name.starts_with('-')) {
          if (positional.empty()) positional = name;
        } else if (std::holds_alternative<bool*>(option.value)) {
          flags.push_back(name);
        } else {
          options[name] = option.choices;
        }
      }
    }
  }
};

struct CompletionArguments {
  std::string shell;

  Options options() { return {required({"shell", &shell, "bash, zsh or fish"})}; }
};

int do_completion(const Globals& /*globals*/, const CompletionArguments& given) {
  if (!scripts.contains(given.shell))
    throw Error("there is no completion for " + given.shell, "choose bash, zsh or fish",
                Fault::usage);
  print(stdout, scripts.at(given.shell));
  return exit_code::done;
}

}  // namespace

Strings complete(const CliCommand& program, const Strings& words) {
  Vocabulary known;
  known.enter(program);
  Globals given;
  std::string open_option;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string& word = words[at];
    if (open_option == "-f" || open_option == "--file") given.matrix.file = word;
    if (open_option == "--profile") given.matrix.profile = word;
    if (open_option == "--store") given.store = word;
    if (!std::exchange(open_option, "").empty()) continue;
    if (known.options.contains(word)) open_option = word;
    const std::vector<CliCommand>& commands = known.command->commands;
    const auto next = std::find_if(commands.begin(), commands.end(),
                                   [&](const CliCommand& other) { return other.name == word; });
    if (next != commands.end()) known.enter(*next);
  }

  const std::string start = words.empty() ? "" : words.back();
  Strings found;
  if (!open_option.empty()) {
    found = known.options[open_option].empty() ? names_of(open_option, given)
                                               : known.options[open_option];
  } else if (start.starts_with('-')) {
    found = known.flags;
    for (const auto& option : known.options) found.push_back(option.first);
  } else {
    found = names_of(known.positional, given);
    for (const CliCommand& under : known.command->commands) {
      if (!under.summary.empty()) found.push_back(under.name);
    }
  }
  std::erase_if(found, [&](const std::string& word) {
    return !word.starts_with(start) || printable(word) != word;
  });
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

CliCommand completion_command(const Globals& globals) {
  return make_command(globals, "completion", "Print a shell's completion script", do_completion);
}

}  // namespace wheelgrid
