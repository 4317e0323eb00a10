#pragma once

#include "agent/compile/command_line.hpp"

namespace wheelgrid {

/// Where a job has its Python's headers, and a copy of them whose path is the same for all Pythons.
struct HeaderPaths {
  std::string python;
  std::string shared;
};

/// Takes out of a call what differs between Pythons, or between machines, for no good reason. The
/// changed call is the one that runs, so this needs no trust from the cache.
void use_common_flags(CommandLine& line, const HeaderPaths& headers);

}  // namespace wheelgrid
