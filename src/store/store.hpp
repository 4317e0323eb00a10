#pragma once

#include "store/artifacts.hpp"
#include "store/lock_table.hpp"
#include "store/publications.hpp"
#include "store/retention.hpp"
#include "store/run_rows.hpp"
#include "store/runs.hpp"

namespace wheelgrid {

/// All that those who only read a store see of it.
struct History {
  const Blobs& blobs;
  const LiveRuns& live;
  const Runs& runs;
  const Jobs& jobs;
  const Artifacts& artifacts;
};

/// Blobs, and the rows that give them meaning. Threads and processes may share it.
///
/// Callers put blobs first and record rows after, so that no row ever lacks its file. "Newest" and
/// "last" go by the order in which rows came to this store, never by their dates. A function takes
/// the parts that it needs, and not the whole.
struct Store {
  using Access = Registry::Access;

  Store(const fs::path& folder, Access access, const Clock& clock = wall_clock())
      : registry(folder, access, clock) {
    retention.undo_early_expiries();
  }

  [[nodiscard]] History history() const { return {blobs, live, runs, jobs, artifacts}; }

  Registry registry;
  const Blobs& blobs = registry.blobs;
  const LiveRuns live{registry.folder};
  Runs runs{registry, live};
  Jobs jobs{registry};
  const Artifacts artifacts{registry, jobs};
  Publications publications{registry};
  LockTable locks{registry};
  Retention retention{registry};
  RunRows rows{registry, runs, jobs, artifacts};
};

}  // namespace wheelgrid
