#pragma once

#include "agent/session.hpp"

namespace wheelgrid {

// Finds the cell's tools in an image or on the host. Each path is empty if there is none.

/// The promised version, with headers.
fs::path find_python(const Session& session);
/// The promised version, or else the newest that the toolkit accepts.
fs::path find_compiler(const Session& session);
/// The promised version; failing that, another, for the error to name.
fs::path find_toolkit(const Session& session);

/// g++ for gcc, and clang++-16 for clang-16.
fs::path cxx_beside(const fs::path& cc);
/// "gcc 12" or "clang 18", whatever the compiler is called. Empty if it is none.
std::string compiler_version(const Session& session, Strings command);
/// "12.6". Empty if `folder` holds no toolkit of the promised kind.
std::string toolkit_version(const Session& session, const fs::path& folder);

/// "role version details", a line for each tool that is there.
std::string describe_root(const Session& session);

}  // namespace wheelgrid
