#include "model/gpu_target.hpp"

#include <fmt/core.h>

namespace wheelgrid {
namespace {

/// gfx942, gfx11-generic, gfx90a:sramecc+:xnack-
bool is_amd_target(std::string_view text) {
  const Strings parts = split(text, ':');
  const std::string processor = replace_all(parts[0], "-generic", "");
  return processor.starts_with("gfx") && processor.size() > 3 &&
         processor.find_first_not_of("0123456789abcdef-", 3) == std::string::npos &&
         std::all_of(parts.begin() + 1, parts.end(), [](const std::string& feature) {
           return contains(Strings{"xnack+", "xnack-", "sramecc+", "sramecc-"}, feature);
         });
}

}  // namespace

std::string CudaTarget::name() const {
  return fmt::format("{}.{}{}{}", capability / 10, capability % 10, suffix, ptx ? "+PTX" : "");
}

std::optional<CudaTarget> parse_cuda_target(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  CudaTarget target{.ptx = rest.ends_with("+ptx")};
  if (target.ptx) rest.remove_suffix(4);
  if (rest.starts_with("sm_")) rest.remove_prefix(3);
  if (rest.ends_with('a') || rest.ends_with('f')) {
    target.suffix = rest.substr(rest.size() - 1);
    rest.remove_suffix(1);
  }
  std::string digits(rest);
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  const auto capability = parse_natural(digits);
  if (!capability || *capability < 30 || *capability > 999) return std::nullopt;
  target.capability = static_cast<int>(*capability);
  return target;
}

std::optional<std::string> canonical_gpu_arch(const Accel& accel, std::string_view text) {
  if (accel.kind == Accel::Kind::cuda) {
    if (const auto target = parse_cuda_target(text)) return target->name();
  } else if (std::string target = lower(trim(text)); is_amd_target(target)) {
    return target;
  }
  return std::nullopt;
}

Variables gpu_variables(const Accel& accel, const Strings& gpu_archs) {
  Variables variables = {{"CU_VERSION", accel.has_toolkit() ? accel.tag() : "cpu"}};
  if (!accel.has_toolkit()) return variables;
  // PyTorch extensions read FORCE_CUDA for HIP too.
  variables["FORCE_CUDA"] = "1";
  const std::string list = join(gpu_archs, ";");
  if (accel.kind == Accel::Kind::rocm) {
    // For torch, CMake projects and flash-attention; for hipcc and CuPy; for xformers.
    for (const char* name : {"PYTORCH_ROCM_ARCH", "GPU_TARGETS", "AMDGPU_TARGETS", "GPU_ARCHS"})
      variables[name] = list;
    variables["HCC_AMDGPU_TARGET"] = join(gpu_archs, ",");
    variables["HIP_ARCHITECTURES"] = join(gpu_archs, " ");
    return variables;
  }
  Strings cmake;
  Strings torch;
  for (const std::string& arch : gpu_archs) {
    const CudaTarget target = parse_cuda_target(arch).value();
    // torch refuses an `f`. The launcher puts it back into what torch tells nvcc.
    torch.push_back(replace_all(arch, "f", ""));
    cmake.push_back(
        fmt::format("{}{}{}", target.capability, target.suffix, target.ptx ? "" : "-real"));
  }
  variables["TORCH_CUDA_ARCH_LIST"] = join(torch, ";");
  variables["CUDAARCHS"] = join(cmake, ";");
  return variables;
}

Strings code_targets(const Strings& gpu_archs) {
  Strings targets;
  for (const std::string& arch : gpu_archs) {
    const auto cuda = parse_cuda_target(arch);
    targets.push_back(cuda ? fmt::format("sm_{}{}", cuda->capability, cuda->suffix) : arch);
    if (cuda && cuda->ptx) targets.push_back("compute" + targets.back().substr(2));
  }
  return targets;
}

}  // namespace wheelgrid
