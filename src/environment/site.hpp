#pragma once

#include <string>

#include "engine/engines.hpp"
#include "store/store.hpp"

namespace wheelgrid {

/// What one run works with on this machine.
struct Site {
  Store& store;
  Engines& engines;
  fs::path cache;  // Disposable: toolchains and downloads.
  fs::path work;   // This run's private folder, inside the cache.
  std::string run;
  std::string ccache_remote;  // A folder or a URL; empty for none.
  bool remotes_are_read_only = false;
};

}  // namespace wheelgrid
