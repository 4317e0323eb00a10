#pragma once

#include "base/text.hpp"

namespace wheelgrid {

/// The arguments with which gcc or clang compiles one C or C++ file.
struct HostFlags {
  std::string unknown;  // The first that may read or write a file of its own, or differ by machine.
  std::string source;
  std::string output;
  bool names_target = false;  // Of the rule in its dependency file.
  /// The object holds more than the code: debug information, or the input of a later pass.
  bool records_source = false;
  Strings deciding;  // Those that still count once the file is preprocessed.
};

HostFlags read_host_flags(const Strings& arguments);

/// Python has -fwrapv up to 3.11 and -fno-strict-overflow after it. This gives both the stronger
/// meaning of the two.
Strings with_one_overflow_rule(const Strings& arguments, bool is_clang);

/// `arguments` without these options and the value that follows each.
Strings without_options(const Strings& arguments, const Strings& options);

/// Sixteen hex digits that tell `texts` from others, for names that a compiler would make up.
std::string stable_id(const Strings& texts);

}  // namespace wheelgrid
