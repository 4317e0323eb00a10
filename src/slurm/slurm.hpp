#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "run/observer.hpp"
#include "run/runner.hpp"

namespace wheelgrid {

struct SlurmOptions {
  std::string engine;
  int threads = 0;  // These two bound all jobs together; 0 for as much as the cluster has.
  std::uint64_t memory = 0;
  std::optional<std::chrono::seconds> queue_timeout;
};

/// Submits each build and test as a batch job, which runs `wheelgrid worker` on a node.
std::unique_ptr<Runner> make_slurm_runner(Site& site, const SlurmOptions& options);

/// Does the job in a parcel, and leaves the result there. Ends early if the parcel goes.
void work_on_parcel(const fs::path& folder, const fs::path& cache, const std::stop_token& stop);

/// Records the jobs that finished after their submitter died, and cancels the others.
void recover_slurm_jobs(Store& store, Observer& observer);

}  // namespace wheelgrid
