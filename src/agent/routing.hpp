#pragma once

#include "agent/session.hpp"

namespace wheelgrid {

/// Routes the job's compilers through launchers. Only builds in a container, whose paths are the
/// same every time, have them.
void use_launchers(Session& session, const fs::path& toolkit);
/// Writes the launchers that CMake is told of. What a failed build configured may call them.
void write_cmake_launchers(const Session& session);

/// Puts a launcher in the place of the nvcc in `bin`, since build systems call that by its path.
/// The real one keeps its name, which it prints, and finds its tools through the links beside it.
/// `seen_as` is where jobs have the toolkit.
void wrap_nvcc(const Owned& nvcc, const fs::path& seen_as);

}  // namespace wheelgrid
