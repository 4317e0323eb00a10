#pragma once

#include <cstdint>
#include <string>

#include "store/store.hpp"

namespace wheelgrid {

struct CollectRequest {
  Ageing ageing;
  std::optional<std::uint64_t> max_size;  // The oldest runs expire too, until the rest fits.
  bool dry_run = false;
};

struct Collected {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_left = 0;
  std::vector<Artifact> artifacts;  // Those whose files went.
  std::size_t doubted_runs = 0;     // Kept, since only a leap of the clock makes them due.
};

/// Deletes the blobs that nothing needs. Other processes may use the store meanwhile.
Collected collect_garbage(Store& store, const CollectRequest& request);

}  // namespace wheelgrid
