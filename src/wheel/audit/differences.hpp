#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// The sections in which an entry of two wheels differs. Empty unless it is a sound ELF file in
/// both. Copies of it go into `scratch`.
Strings differing_sections(const fs::path& first, const fs::path& second, const std::string& entry,
                           const fs::path& scratch);

}  // namespace wheelgrid
