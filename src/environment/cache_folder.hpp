#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// Dates an entry of the cache, so that trimming takes others first.
void mark_used(const fs::path& entry);

struct Trimmed {
  Strings entries;
  std::uint64_t bytes = 0;
  bool was_busy = false;  // A run is using the cache, so nothing was touched.
};

/// Removes the toolchains, requirements and compiler caches that have gone unused for `age`, and
/// then the least recently used until they fit `max_size`.
Trimmed trim_cache(const fs::path& cache, std::chrono::seconds age,
                   std::optional<std::uint64_t> max_size, bool dry_run);

}  // namespace wheelgrid
