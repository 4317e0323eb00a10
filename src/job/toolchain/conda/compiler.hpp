#pragma once

#include <vector>

#include "job/toolchain/provider.hpp"

namespace wheelgrid {

/// Gives a job the compiler layer that lies at `on_host`, and that it sees at `folder`. clang takes
/// its C++ headers from the folders `cxx_headers` of the layer, or else from the layer's gcc.
void use_conda_compiler(const fs::path& on_host, const fs::path& folder, const Installation& job,
                        std::vector<fs::path> cxx_headers = {});

}  // namespace wheelgrid
