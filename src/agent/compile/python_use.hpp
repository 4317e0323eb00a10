#pragma once

#include "agent/compile/preprocessed.hpp"

namespace wheelgrid {

/// How much of a file that includes Python.h can differ from one Python to the next.
struct PythonUse {
  enum class Extent {
    nothing,
    host_code,  // But nothing that runs on a GPU, or that decides what does.
    anything,
  };

  Extent extent = Extent::anything;
  /// The file without the Python's part. Where two Pythons give the same text, all beyond `extent`
  /// compiles to the same code. It is for keys alone, and would not compile.
  std::string text;
  std::string reason;  // Why `extent` is no less.
};

/// Follows the names of Python and of pybind11 through a preprocessed file. It goes by spelling,
/// and so finds uses that are none; those only cost a compile.
PythonUse find_python_use(std::string_view text, const Places& places);

}  // namespace wheelgrid
