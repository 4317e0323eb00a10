#pragma once

#include <string_view>

namespace wheelgrid {

/// Whether an object file has a symbol of Python, needs one of pybind11, or cannot be read. Without
/// -O, every object holds some helpers of pybind11 that nothing calls.
bool needs_python_symbols(std::string_view object);

}  // namespace wheelgrid
