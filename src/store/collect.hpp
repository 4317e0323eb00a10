#pragma once

#include <cstdint>
#include <string>

#include "store/store.hpp"

namespace wheelgrid {

struct CollectRequest {
  std::string cutoff;  // Runs that started before this expire, beside those that are due.
  std::optional<std::uint64_t> max_size;  // And the oldest ones, until the rest fits.
  bool dry_run = false;
};

struct Collected {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_left = 0;
  std::vector<Artifact> artifacts;  // Those whose files went.
};

/// Deletes the blobs that nothing needs. Other processes may use the store meanwhile.
Collected collect_garbage(Store& store, const CollectRequest& request);

}  // namespace wheelgrid
