#pragma once

#include <functional>
#include <vector>

#include "job/engine/engines.hpp"
#include "job/toolchain/provider.hpp"
#include "store/blobs.hpp"

namespace wheelgrid {

/// What this machine offers to any command. Tests put fakes in its place.
struct Machine {
  fs::path cache;  // Disposable: toolchains and downloads.
  Engines& engines;
  Providers providers;
  std::function<std::vector<Gpu>()> gpus = find_gpus;
};

/// What all the jobs of a run may use of this machine.
struct Capacity {
  int cores = 1;
  std::uint64_t memory = 0;
};

/// What the jobs of one run work with on this machine.
struct JobContext {
  const Blobs& blobs;
  Engines& engines;
  const Providers& providers;
  fs::path cache;
  fs::path work;  // This run's private folder, inside the cache.
  std::string run;
  std::string ccache_remote;  // A folder or a URL; empty for none.
  bool remotes_are_read_only = false;
};

}  // namespace wheelgrid
