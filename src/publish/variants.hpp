#pragma once

#include "publish/release.hpp"

namespace wheelgrid {

/// The files for the index `<channel>/variants`, which are written into `scratch`: for the cells
/// with release.variants, a variant wheel each, one plain wheel for other installers, and the list
/// of variants. It follows the drafts of PEPs 817, 825 and 850.
std::vector<ReleaseFile> variant_files(const Release& release, const fs::path& scratch);

}  // namespace wheelgrid
