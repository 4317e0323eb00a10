#pragma once

#include "source/snapshot.hpp"

namespace wheelgrid {

/// Whether a path lies in a folder of tests, examples or documents, which no wheel is built from.
bool is_aside(const std::string& path);

/// The library of CUDA's that a header or a library belongs to, by its name in lower case; empty
/// for none.
std::string cuda_library_of(const std::string& word);

/// The libraries of the CUDA toolkit, such as "cublas", that the build files link. With
/// `counts_headers`, also those whose headers the sources include.
Strings cuda_libraries_in(const Snapshot& snapshot, const Strings& sources, bool counts_headers);

}  // namespace wheelgrid
