#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/host.hpp"
#include "model/gpu_card.hpp"
#include "model/recipe.hpp"

namespace wheelgrid {

struct Gpu {
  std::string id;  // NVIDIA's UUID, or AMD's render node.
  GpuCard card;
  int index = 0;  // Among those of its maker.

  [[nodiscard]] bool is_amd() const { return !card.processor.empty(); }
  [[nodiscard]] bool meets(const GpuNeed& need) const;
};

/// The GPUs that nvidia-smi and AMD's driver report, less those that the caller's
/// CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES hide.
std::vector<Gpu> find_gpus();
/// `nodes` is the topology folder of AMD's driver.
std::vector<Gpu> find_amd_gpus(const fs::path& nodes);

// How each engine gives a job these GPUs, which are all of one maker, and no others.
Strings oci_gpu_arguments(const std::string& program, const std::vector<Gpu>& gpus);
Strings sandbox_gpu_arguments(const std::vector<Gpu>& gpus);
Variables host_gpu_variables(const std::vector<Gpu>& gpus);

}  // namespace wheelgrid
