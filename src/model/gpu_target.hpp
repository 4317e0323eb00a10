#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/host.hpp"
#include "base/text.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// One entry of `gpu-archs` for CUDA.
struct CudaTarget {
  int capability = 0;  // 90 for 9.0
  std::string suffix;  // "a", "f" or empty
  bool ptx = false;    // Embeds PTX beside the machine code.

  [[nodiscard]] std::string name() const;  // 9.0a+PTX
};

/// Takes "9.0a+PTX", "90a" and "sm_90a".
std::optional<CudaTarget> parse_cuda_target(std::string_view text);

/// The canonical spelling of a `gpu-archs` entry; empty if the toolkit of `accel` has no such form.
std::optional<std::string> canonical_gpu_arch(const Accel& accel, std::string_view text);

/// The code that canonical `gpu_archs` ask for: 9.0+PTX gives sm_90 and compute_90.
Strings code_targets(const Strings& gpu_archs);

/// The toolkit and canonical `gpu_archs` as each build system wants to be told them.
Variables gpu_variables(const Accel& accel, const Strings& gpu_archs);

}  // namespace wheelgrid
