#pragma once

#include <string>

#include "base/text.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// What a GPU toolkit accepts. Zero or empty stands for no known limit.
struct ToolkitLimits {
  int max_gcc = 0;
  int max_clang = 0;
  Strings gpu_archs;
};

/// A CUDA version that the table lacks takes the compiler limits of the nearest older one.
ToolkitLimits toolkit_limits(const Accel& accel);

/// The `gpu-archs` of a cell that states none.
Strings default_gpu_archs(const Accel& accel);

/// The maker's public image for a toolkit that conda-forge lacks; empty for any other.
std::string default_image(const Accel& accel);

}  // namespace wheelgrid
