#include "cli/completion.hpp"

#include "cli/commands.hpp"
#include "matrix/document.hpp"
#include "report/table.hpp"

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
Strings names_of(const std::string& kind, const Arguments& given) {
  Strings names;
  try {
    if (kind == "cell" || kind == "cells") {
      for (const Cell& cell : load_matrix(matrix_request(given)).cells) names.push_back(cell.name);
    } else if (kind == "--profile") {
      const Value document = read_document(matrix_file(given));
      if (document.find("profile") == nullptr) return names;
      for (const Value& profile : document.find("profile")->items) names.push_back(profile.key);
    } else if (kind == "run" || kind == "--run") {
      names.emplace_back("latest");
      for (const RunRecord& run : Store(store_folder(given), Store::Access::read).runs())
        names.push_back(run.id);
    } else if (kind == "shell") {
      for (const auto& script : scripts) names.push_back(script.first);
    }
  } catch (const std::exception&) {
    return {};
  }
  return names;
}

}  // namespace

Strings complete(const CommandShape& root, const Strings& words) {
  const CommandShape* command = &root;
  Strings flags = root.flags;
  std::map<std::string, Strings> options = root.options;
  Arguments given;
  std::string open_option;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string& word = words[at];
    if (open_option == "-f" || open_option == "--file") given.file = word;
    if (open_option == "--profile") given.profile = word;
    if (open_option == "--store") given.store = word;
    if (!std::exchange(open_option, "").empty()) continue;
    if (options.contains(word)) open_option = word;
    const auto sub = std::find_if(command->commands.begin(), command->commands.end(),
                                  [&](const CommandShape& other) { return other.name == word; });
    if (sub == command->commands.end()) continue;
    command = &*sub;
    append(flags, command->flags);
    options.insert(command->options.begin(), command->options.end());
  }

  const std::string start = words.empty() ? "" : words.back();
  Strings found;
  if (!open_option.empty()) {
    found = options[open_option].empty() ? names_of(open_option, given) : options[open_option];
  } else if (start.starts_with('-')) {
    found = flags;
    for (const auto& option : options) found.push_back(option.first);
  } else {
    found = names_of(command->positional, given);
    for (const CommandShape& sub : command->commands) found.push_back(sub.name);
  }
  std::erase_if(found, [&](const std::string& word) {
    return !word.starts_with(start) || printable(word) != word;
  });
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

int completion_command(const Arguments& arguments) {
  if (!scripts.contains(arguments.subject)) {
    throw Error("there is no completion for " + arguments.subject, "choose bash, zsh or fish",
                Fault::usage);
  }
  print(stdout, scripts.at(arguments.subject));
  return exit_code::done;
}

}  // namespace wheelgrid
