#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "job/cache/cache_folder.hpp"
#include "job/cache/compiled_remote.hpp"
#include "job/environment/job_context.hpp"
#include "store/collect.hpp"

namespace wheelgrid {

struct GcOptions {
  fs::path store;
  CollectRequest collect;
  std::optional<std::uint64_t> cache_size;
  bool trust_registry = false;
};

struct Freed {
  Collected store;
  Trimmed cache;
};

/// Frees the space of expired runs and idle caches. It opens the store itself, since it must not
/// put a new registry in the place of a lost one.
Freed gc(const GcOptions& options, const Machine& machine, const Clock& clock = wall_clock());

/// A blob that `verify` found fault with.
struct BadBlob {
  std::string sha256;
  std::string problem;  // "missing" or "damaged"
  Strings artifacts;    // As "<cell>/<file>"; none for a log, lock or snapshot.
};

struct Verified {
  std::size_t checked = 0;
  std::vector<BadBlob> bad;
};

/// Hashes every blob that the store must keep.
Verified verify(const Registry& registry, Retention& retention, const Artifacts& artifacts);

}  // namespace wheelgrid
