#pragma once

#include <string>

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// The Python files of a wheel that set `__version__` to `version`.
Strings files_stating_version(const fs::path& wheel, const std::string& version);

/// The entries that only one of two wheels has, or that have other bytes in each.
Strings differing_entries(const fs::path& first, const fs::path& second);

/// The order of PEP 440, over public versions in their normal form.
bool is_older_version(const std::string& a, const std::string& b);

}  // namespace wheelgrid
