#pragma once

#include <vector>

#include "job/engine/engine.hpp"

namespace wheelgrid {

// How a job gets some GPUs, which are all of one maker. `root` is the host's.

/// For a job with no image, under any engine. Its root is read-only links, so the makers' container
/// toolkits could not put the driver there.
struct GpuAccess {
  Strings devices;
  /// The driver's libraries must match the kernel's module, so they can come only from the host.
  std::vector<Mount> mounts;
  Variables env;
};
/// Has the driver make the devices that it leaves until their first use. Throws Fault::unavailable
/// if it will not.
GpuAccess gpu_access(const std::vector<Gpu>& gpus, const fs::path& root = "/");

/// For an image under "podman" or "docker", through NVIDIA's container toolkit.
Strings image_gpu_arguments(const std::string& program, const std::vector<Gpu>& gpus,
                            const fs::path& root = "/");
Variables host_gpu_variables(const std::vector<Gpu>& gpus);

}  // namespace wheelgrid
