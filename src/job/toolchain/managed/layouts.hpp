#pragma once

#include "job/toolchain/provider.hpp"

namespace wheelgrid {

// What turns the packages of a recipe into a toolkit, and how a job uses that. `seen_as` and
// `folder` are where jobs have the layer.

/// Before the pieces come: makes conda's toolkit for this machine one for `arch`.
void retarget_cuda(const Owned& layer, Arch arch);
void finish_cuda(const Owned& layer, Arch arch, bool for_container);
void use_cuda(const fs::path& folder, const Installation& job);

/// Where in a ROCm layer conda's packages lie. Their libraries must not be on the link path.
constexpr const char* rocm_conda_folder = "conda";
void finish_rocm(const Owned& layer, bool for_container);
void use_rocm(const fs::path& folder, const Installation& job);

/// For a layer that has conda's cross compiler, and an older one of Debian's in its place.
void finish_cross_gcc(const Owned& layer, const fs::path& seen_as);
void use_cross_gcc(const fs::path& on_host, const fs::path& folder, const Installation& job);

}  // namespace wheelgrid
