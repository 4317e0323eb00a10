#pragma once

#include "wheel/audit/elf.hpp"
#include "wheel/audit/library.hpp"

namespace wheelgrid {

/// Fills in the obstacles and hazards that one file shows by itself. Its symbols are read already.
void find_hazards(const Elf& elf, Library& library);

/// For a file that only stands for another, such as a pointer of Git LFS. `start` is its first
/// bytes.
std::optional<Finding> find_placeholder(const std::string& path, std::string_view start);

}  // namespace wheelgrid
