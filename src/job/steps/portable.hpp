#pragma once

#include <optional>
#include <vector>

#include "model/manifest.hpp"
#include "store/blobs.hpp"

namespace wheelgrid {

// A build is portable if its wheels are for the stable ABI, or for no particular Python. One such
// build serves every Python that can install them.

/// The `pythons_record` of a build with these outputs, if it is portable. A tag is not taken on
/// trust, since a build for each Python would have been right.
std::optional<StoredFile> record_if_portable(const std::vector<StoredFile>& outputs,
                                             const Blobs& blobs, const fs::path& scratch);

/// Whether a build with these outputs can stand for that of `python`.
bool serves_python(const std::vector<StoredFile>& outputs, const PythonVersion& python,
                   const Blobs& blobs);

}  // namespace wheelgrid
