#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace wheelgrid {

/// What completion knows of a command.
struct CommandShape {
  std::string name;
  Strings flags;
  std::map<std::string, Strings> options;  // Those that take a value, with its choices.
  std::string positional;                  // The name of the first.
  std::vector<CommandShape> commands;
};

/// What the last of `words` could become. With none, the shell offers file names.
Strings complete(const CommandShape& root, const Strings& words);

}  // namespace wheelgrid
