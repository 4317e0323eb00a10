#pragma once

#include "base/files.hpp"

namespace wheelgrid {

/// For `#pragma once`, gcc takes two files with the same text and time for one. So what it reads
/// would depend on the second in which each was installed. This gives each header under `folder` a
/// time that follows from its path.
void date_headers(const fs::path& folder);

/// Copies a Python's headers to a path that is the same for all Pythons. It is no link, since a
/// compiler may resolve one, and record a path that outlasts the Python.
void share_python_headers(const fs::path& own, const fs::path& shared);

}  // namespace wheelgrid
