#pragma once

#include "cli/common.hpp"

namespace wheelgrid {

/// The place for a file that the user has named. What is there is replaced only if it is an earlier
/// output of this kind, or with `force`. The store's files never are.
Owned output_file(const Globals& globals, const fs::path& file,
                  const Owned::Evidence& is_earlier_output, bool force);

}  // namespace wheelgrid
