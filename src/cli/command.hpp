#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "base/text.hpp"

namespace wheelgrid {

/// A flag, an option or a positional argument, and the variable that takes it.
struct Option {
  std::string names;  // "-o,--out"; one with no dash is positional.
  std::variant<bool*, int*, std::string*, Strings*> value;
  std::string help;  // One with none is hidden.
  Strings choices;
  bool is_required = false;
  bool joins = false;  // Given several times, its values are joined by commas.
  Strings needs;       // These two name other options.
  Strings excludes;
};

using Options = std::vector<Option>;

inline Option required(Option option) {
  option.is_required = true;
  return option;
}

inline Options operator+(Options options, const Options& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

struct CliCommand {
  std::string name;
  std::string summary;  // One with none is hidden.
  Options options;
  /// Prints the result and returns the exit code, or throws Error. It owns the variables of
  /// `options`. Empty for one that only has others under it.
  std::function<int()> run;
  std::vector<CliCommand> commands;
};

/// Fills in the variables, and returns the chosen command. Null when the command line asked for
/// help or the version, which is printed by then.
const CliCommand* parse_command_line(const CliCommand& program, int argc, const char* const* argv);

}  // namespace wheelgrid
