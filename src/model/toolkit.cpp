#include "model/toolkit.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <utility>

namespace wheelgrid {
namespace {

struct HostCompilers {
  std::pair<int, int> since;
  int max_gcc;
  int max_clang;
};

// From NVIDIA's installation guides.
constexpr std::array<HostCompilers, 8> cuda_host_compilers = {{
    {{11, 8}, 11, 14},
    {{12, 1}, 12, 15},
    {{12, 4}, 13, 17},
    {{12, 6}, 13, 18},
    {{12, 8}, 14, 19},
    {{13, 0}, 15, 20},
    {{13, 1}, 15, 21},
    {{13, 4}, 16, 22},
}};

/// From `nvcc --list-gpu-code` and `--help`. Empty for a version that has not been looked at.
Strings cuda_targets(const std::string& series) {
  const std::string base = "5.0 5.2 5.3 6.0 6.1 6.2 7.0 7.2 7.5 8.0 8.6 8.7 8.9 9.0 ";
  const std::string thirteen =
      "7.5 8.0 8.6 8.7 8.8 8.9 9.0 9.0a 10.0 10.0a 10.0f 10.3 10.3a 10.3f 11.0 11.0a 11.0f "
      "12.0 12.0a 12.0f 12.1 12.1a 12.1f";
  static const std::map<std::string, std::string> table = {
      {"11.8", "3.5 3.7 " + base},
      {"12.1", base + "9.0a"},
      {"12.3", base + "9.0a"},  // Inferred: its neighbours agree.
      {"12.4", base + "9.0a"},
      {"12.6", base + "9.0a"},
      {"12.8", base + "9.0a 10.0 10.0a 10.1 10.1a 12.0 12.0a"},
      {"12.9", base + "9.0a 10.0 10.0a 10.0f 10.1 10.1a 10.1f 10.3 10.3a 10.3f 12.0 12.0a 12.0f "
                      "12.1 12.1a 12.1f"},
      {"13.0", thirteen},
      {"13.1", thirteen}};
  return table.contains(series) ? tokens(table.at(series)) : Strings();
}

}  // namespace

ToolkitLimits toolkit_limits(const Accel& accel) {
  if (accel.kind != Accel::Kind::cuda) return {};
  HostCompilers best = cuda_host_compilers.front();
  for (const HostCompilers& row : cuda_host_compilers) {
    if (row.since <= std::pair(accel.major, accel.minor)) best = row;
  }
  return {.max_gcc = best.max_gcc,
          .max_clang = best.max_clang,
          .gpu_archs = cuda_targets(accel.series())};
}

Strings default_gpu_archs(const Accel& accel) {
  if (accel.kind == Accel::Kind::rocm) return {"gfx90a", "gfx942", "gfx1030", "gfx1100"};
  if (accel.kind != Accel::Kind::cuda) return {};
  const std::pair version(accel.major, accel.minor);
  if (version >= std::pair(12, 8)) return {"7.5", "8.0", "8.6", "9.0", "10.0", "12.0+PTX"};
  if (version >= std::pair(11, 8)) return {"7.0", "7.5", "8.0", "8.6", "9.0+PTX"};
  return {"7.0", "7.5", "8.0+PTX"};
}

std::string default_image(const Accel& accel) {
  if (accel.kind == Accel::Kind::rocm) {
    return fmt::format("docker.io/rocm/dev-ubuntu-22.04:{}-complete",
                       accel.patch == 0 ? accel.series() : accel.version());
  }
  if (accel.kind == Accel::Kind::cuda && accel.major < 12) {
    return fmt::format("docker.io/nvidia/cuda:{}.{}-devel-rockylinux8", accel.series(),
                       accel.patch.value_or(0));
  }
  return {};
}

}  // namespace wheelgrid
