#pragma once

#include "base/host.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// What `ldconfig -p` would print if it knew of LD_LIBRARY_PATH. A root with no image has no cache
/// of libraries, and Triton and ctypes ask that program where they are.
std::string list_libraries(const Variables& env);

}  // namespace wheelgrid
