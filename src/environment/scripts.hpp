#pragma once

#include <string>

#include "base/files.hpp"

namespace wheelgrid {

/// Writes the scripts that run inside jobs, which are built into the binary, to `folder`.
void write_scripts(const fs::path& folder);

std::string_view script_text(std::string_view name);

/// Changes with those scripts and with the way that layers are made, and so changes every key.
const std::string& driver_digest();

}  // namespace wheelgrid
