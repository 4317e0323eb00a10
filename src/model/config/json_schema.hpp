#pragma once

#include <string>

namespace wheelgrid {

/// A JSON Schema of the matrix file, for editors. It knows keys and shapes; `plan` knows meanings.
std::string matrix_schema();

}  // namespace wheelgrid
