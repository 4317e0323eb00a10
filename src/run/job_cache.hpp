#pragma once

#include <mutex>
#include <set>

#include "base/progress.hpp"
#include "job/cache/remote_cache.hpp"
#include "matrix/schedule/graph.hpp"
#include "store/jobs.hpp"

namespace wheelgrid {

struct Reuse {
  bool force = false;     // The chosen cells run again, whatever is cached.
  bool refresh = false;   // Impure jobs do.
  bool is_trial = false;  // No later job reuses what this run makes.
};

/// Finds finished keys, here or in the remote cache, and records attempts. Threads may share it.
class JobCache {
 public:
  JobCache(Jobs& jobs, const Blobs& blobs, RemoteCache& remote, const Reuse& reuse)
      : jobs_(jobs), blobs_(blobs), remote_(remote), reuse_(reuse) {}

  /// Gives `attempt` its key. True if a finished one has the same, which then takes its place.
  bool look_up(JobRecord& attempt, const Manifest& manifest, const PlannedBuild& build);
  /// Waits for whoever is running the attempt's key. Hold the lock until the attempt is recorded,
  /// so that those who wait in turn find it.
  [[nodiscard]] FileLock claim(const JobRecord& attempt, Progress& progress) const;
  /// For a build that no machine of this run can do: `cached` if its files have been added.
  Outcome find_added(Job& job) const;

  /// As it is to be stored, by this process or by a later one.
  [[nodiscard]] JobRecord as_stored(JobRecord attempt) const;
  void record(const JobRecord& attempt);

 private:
  /// Whether this run made the attempt, which even --force then has no cause to repeat.
  bool is_fresh(const std::string& attempt);

  Jobs& jobs_;
  const Blobs& blobs_;
  RemoteCache& remote_;
  Reuse reuse_;
  std::mutex mutex_;
  std::set<std::string> fresh_;
};

}  // namespace wheelgrid
