#pragma once

#include <string>

#include "base/progress.hpp"
#include "model/manifest.hpp"

namespace wheelgrid {

/// Where a container sees the layer with this role. The same for every cell and machine.
fs::path layer_mount_point(const std::string& role);

/// Solves and installs conda-forge prefixes ("layers") with micromamba, in the cache.
class Conda {
 public:
  Conda(fs::path cache, Progress& progress) : cache_(std::move(cache)), progress_(progress) {}

  static bool is_available();
  /// Throws unless it is.
  static void require();

  /// Throws Fault::unavailable if no such packages are offered.
  [[nodiscard]] CondaLock solve(const Strings& specs, Arch arch) const;

  /// Returns the folder of the layer, and installs it if it is not there, whole. A layer for
  /// containers is relocated to its mount point; one for the host works where it lies.
  [[nodiscard]] fs::path install(const std::string& role, const CondaLock& lock,
                                 bool for_container) const;

 private:
  fs::path cache_;
  Progress& progress_;
};

}  // namespace wheelgrid
