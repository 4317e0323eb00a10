#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/memory_guard.hpp"
#include "run/gpu_pool.hpp"
#include "run/job_log.hpp"
#include "run/manifests.hpp"
#include "run/rations.hpp"
#include "steps/step.hpp"

namespace wheelgrid {

struct ExecutorOptions {
  bool force = false;
  Strings labels;
  Budget budget;
  std::vector<Gpu> gpus;
  RunSettings run;
  std::string matrix_file;
  /// The outputs of the one cell's build, which was done elsewhere.
  std::vector<StoredFile> supplied;
  /// Only resolves and looks up. A job that would run ends as `not-run`, and nothing is recorded.
  bool survey = false;
  bool trial = false;
};

/// Runs jobs on this machine, reuses finished keys, and records every attempt in the store.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(Site& site, LockBook& locks, Sources& sources, std::vector<Job>& jobs,
                ExecutorOptions options, Observer& observer);

  std::optional<Outcome> prepare(std::size_t task, const std::stop_token& stop) override;
  Limits limits(std::size_t task) override;
  std::optional<Outcome> execute(std::size_t task, int threads,
                                 const std::stop_token& stop) override;

 private:
  struct Attempt {
    std::unique_ptr<JobLog> log;
    Manifest manifest;
    Limits limits;
    int retries = 0;
    /// Held until the attempt is recorded, so that whoever waits for the key finds it.
    std::optional<FileLock> key_lock;
  };

  void begin(std::size_t task, const std::stop_token& stop);
  /// Times `work`, turns its errors into outcomes, and records an attempt that has ended.
  std::optional<Outcome> guarded(std::size_t task,
                                 const std::function<std::optional<Outcome>()>& work);
  void record(Job& job, const JobLog& log, Outcome& outcome);
  void require_runner(const Job& job) const;
  Outcome take_from_elsewhere(Job& job, Attempt& attempt);
  /// Whether this executor made the attempt, which even --force then has no cause to repeat.
  bool is_fresh(const std::string& attempt);
  /// Gives the attempt its key. True if a finished one has the same, which the job then adopts.
  bool look_up(Job& job, const Manifest& manifest);
  /// True if a finished job has the key by the time that this one holds it.
  bool claim_key(Job& job, Attempt& attempt);
  Outcome build(Job& job, Attempt& attempt, int threads);
  Outcome finish(Job& job, Attempt& attempt);
  Outcome test(Job& job, Attempt& attempt);
  /// How a failed job is to be tried again, in words; empty if it is not.
  std::string plan_retry(const Job& job, Attempt& attempt, const Outcome& outcome, int threads);
  StepRequest request_for(const Job& job, const Manifest& manifest, JobLog& log);

  Site& site_;
  LockBook& locks_;
  Sources& sources_;
  std::vector<Job>& jobs_;
  ExecutorOptions options_;
  Observer& observer_;
  Resolver resolver_;
  Rations rations_;
  MemoryGuard guard_;
  GpuPool gpus_;
  std::vector<Attempt> attempts_;
  std::mutex mutex_;
  std::set<std::string> fresh_;
};

}  // namespace wheelgrid
