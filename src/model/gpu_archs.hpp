#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/gpu_target.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// One entry of `gpu-archs`.
struct GpuArch {
  GpuTarget target;
  bool adds_ptx = false;  // Beside the machine code.

  /// Takes "9.0a+PTX", "90a", "sm_90a" and "gfx942".
  static std::optional<GpuArch> parse(std::string_view text);
  [[nodiscard]] std::string name() const;  // 9.0a+PTX
};

/// The canonical spelling of a `gpu-archs` entry; empty if the toolkit of `accel` has no such form.
std::optional<std::string> canonical_gpu_arch(const Accel& accel, std::string_view text);

/// The code that canonical `gpu_archs` ask for: 9.0+PTX gives sm_90 and compute_90.
Strings code_targets(const Strings& gpu_archs);

/// The toolkit and canonical `gpu_archs` as each build system wants to be told them.
Variables gpu_variables(const Accel& accel, const Strings& gpu_archs);

}  // namespace wheelgrid
