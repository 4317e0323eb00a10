#pragma once

#include "base/host.hpp"
#include "base/text.hpp"

namespace wheelgrid {

// For reading the commands that a compiler's driver says it would run.

/// Says what of a call is beyond us. The compiler then gets the whole call.
struct NotUnderstood : std::exception {
  explicit NotUnderstood(std::string thing) : cause(std::move(thing)) {}
  std::string cause;
};

constexpr std::string_view variable_letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

/// The words of a command as sh would make them. Throws for anything but words and variables.
Strings shell_words(std::string_view line, const Variables& variables);

/// The word after `option`, or an empty one.
std::string value_of(const Strings& command, const std::string& option);

}  // namespace wheelgrid
