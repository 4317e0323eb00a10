#include "agent/compile/dry_run.hpp"

#include <utility>

namespace wheelgrid {
namespace {

/// Takes `$NAME` off the front of `rest`.
std::string take_variable(std::string_view& rest, const Variables& variables) {
  const std::string name(rest.substr(0, rest.find_first_not_of(variable_letters)));
  if (!variables.contains(name)) throw NotUnderstood("a $ in its arguments");
  rest.remove_prefix(name.size());
  return variables.at(name);
}

}  // namespace

Strings shell_words(std::string_view line, const Variables& variables) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  while (!line.empty()) {
    const char letter = line[0];
    line.remove_prefix(1);
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == '\\' && !line.empty() &&
               (quote == 0 || (quote == '"' && contains(std::string_view("$`\"\\"), line[0])))) {
      words.back() += line[0];
      line.remove_prefix(1);
    } else if (letter == '$' && quote == '"') {
      words.back() += take_variable(line, variables);
    } else if ((letter == '`' && quote != '\'') ||
               (quote == 0 && contains(std::string_view("$;&|<>()*?[]{}~#"), letter))) {
      throw NotUnderstood(std::string("a ") + letter + " in its arguments");
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw NotUnderstood("a quote in its arguments");
  return words;
}

std::string value_of(const Strings& command, const std::string& option) {
  const auto found = std::find(command.begin(), command.end(), option);
  return command.end() - found < 2 ? "" : found[1];
}

}  // namespace wheelgrid
