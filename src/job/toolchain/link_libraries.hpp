#pragma once

#include <string>

#include "model/target.hpp"

namespace wheelgrid {

// Shared libraries that are changed for the linker's sake. Both take and give their bytes.

/// One to link against, and never to run: it has the same symbols and versions, needs no other
/// library, and is for `arch`.
std::string stub_library(std::string bytes, Arch arch);

/// Renames libcudart.so.12 to cudart.so.12, and returns that.
std::string drop_lib_from_soname(std::string& bytes);

}  // namespace wheelgrid
