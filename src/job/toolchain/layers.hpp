#pragma once

#include <functional>
#include <vector>

#include "job/toolchain/provider.hpp"

namespace wheelgrid {

// For providers whose pieces are folders of packages in the cache.

/// Where a container sees the layer with this role. The same for every cell and machine.
inline fs::path mount_point(const std::string& role) { return "/opt/wheelgrid/" + role; }

struct LayerSource {
  /// Makes `layer`, inside the scratch folder `staging`, so that it works once it lies at
  /// `seen_as`.
  std::function<void(const Owned& layer, const Owned& staging, const fs::path& seen_as)> fill;
  /// Called for a damaged layer, whose files may be hard links to the downloads.
  std::function<void()> discard_downloads = [] {};
};

/// The cache, and who is told of the work in it.
struct CacheAccess {
  fs::path cache;
  Progress& progress;
};

/// Returns the folder of the layer with this role, and has it filled if it is not there, whole.
/// One for containers works at its mount point; one for the host works where it lies.
fs::path install_layer(const std::string& role, const LayerLock& lock, const CacheAccess& job,
                       bool for_container, const LayerSource& source);
inline fs::path install_layer(const std::string& role, const Installation& job, bool for_container,
                              const LayerSource& source) {
  return install_layer(role, job.environment.layers.at(role), {job.cache, job.progress},
                       for_container, source);
}

/// `type` is that of their package URLs, such as "conda". A piece has its own.
std::vector<Component> describe_packages(const std::string& role, const LayerLock& layer,
                                         const std::string& type);

}  // namespace wheelgrid
