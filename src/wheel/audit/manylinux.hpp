#pragma once

#include <optional>
#include <string>

namespace wheelgrid {

// A policy is named by its glibc's minor version: 28 for manylinux_2_28.

/// The policy of a platform tag such as manylinux2014_x86_64; empty for any other kind of tag.
std::optional<int> policy_of(const std::string& platform);

/// The oldest policy that allows a symbol version such as GLIBCXX_3.4.26; empty if none is known
/// to.
std::optional<int> oldest_policy_for(const std::string& version, const std::string& machine);

/// Whether manylinux lets a wheel expect this library of the system.
bool is_system_library(const std::string& soname);

}  // namespace wheelgrid
