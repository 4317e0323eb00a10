#pragma once

#include "agent/compile/preprocessed.hpp"

namespace wheelgrid {

/// A guess at how much of a file needs Python's headers. It only chooses the text to try: that text
/// is what is compiled and hashed, and the compiler rejects it if something is missing.
struct PythonUse {
  enum class Extent {
    nothing,
    host_code,  // But nothing that runs on a GPU, or that decides what does.
    anything,
  };

  Extent extent = Extent::nothing;
  std::string name;                      // The first of Python's that it uses.
  std::vector<std::string_view> pieces;  // The declarations that must go with the headers.
  std::string declared;                  // The names that those declare.
};

/// It goes by spelling, and so finds uses that are none. Those only cost a compile.
PythonUse guess_python_use(const Preprocessed& source);

}  // namespace wheelgrid
