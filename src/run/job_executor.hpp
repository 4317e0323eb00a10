#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "run/job_log.hpp"
#include "run/manifests.hpp"
#include "run/rations.hpp"
#include "run/runner.hpp"

namespace wheelgrid {

class RemoteCache;

enum class Purpose {
  run,
  /// Only resolves and looks up. A job that would run ends as `not-run`, and nothing is recorded.
  survey,
  /// The same, for a run whose jobs other machines will do. It locks all that it can for them.
  deal,
};

struct ExecutorOptions {
  Purpose purpose = Purpose::run;
  bool force = false;
  RunSettings run;
  std::string matrix_file;
  /// The outputs of the one cell's build, which was done elsewhere.
  std::vector<StoredFile> supplied;
  bool trial = false;
};

/// What an executor works with.
struct Services {
  Site& site;
  LockBook& locks;
  Sources& sources;
  RemoteCache& remote;
  Runner& runner;
  Observer& observer;
};

/// Resolves jobs, reuses finished keys, gives the others to the runner, and records every attempt.
class JobExecutor : public Executor {
 public:
  JobExecutor(const Services& services, std::vector<Job>& jobs, ExecutorOptions options);

  std::optional<Outcome> prepare(std::size_t task, const std::stop_token& stop) override;
  Limits limits(std::size_t task) override;
  std::optional<Outcome> execute(std::size_t task, int threads,
                                 const std::stop_token& stop) override;

  /// What a resolved build or test would be run with.
  StepRequest request_for(const Job& job, const Manifest& manifest, Progress& progress);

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
  [[nodiscard]] bool waits(const Job& job) const;
  std::optional<Outcome> resolve(Job& job, Attempt& attempt);
  Outcome deal(Job& job, Attempt& attempt);
  Outcome take_from_shard(Job& job);
  StepResult run(const Job& job, const StepRequest& request, Progress& progress);
  Outcome take_from_elsewhere(Job& job, Attempt& attempt);
  /// Whether this executor made the attempt, which even --force then has no cause to repeat.
  bool is_fresh(const std::string& attempt);
  /// Gives the attempt its key. True if a finished one has the same, which the job then adopts.
  bool look_up(Job& job, const Manifest& manifest);
  /// True if a finished job has the key by the time that this one holds it.
  bool claim_key(Job& job, Attempt& attempt);
  Outcome build(Job& job, Attempt& attempt, int threads);
  Outcome finish(Job& job, Attempt& attempt, const Repairer& repair);
  Outcome repair_and_finish(Job& job, Attempt& attempt);
  Limits limits_of(const Job& job);
  Outcome test(Job& job, Attempt& attempt);
  /// How a failed job is to be tried again, in words; empty if it is not.
  std::string plan_retry(const Job& job, Attempt& attempt, const Outcome& outcome, int threads);

  Site& site_;
  LockBook& locks_;
  Sources& sources_;
  RemoteCache& remote_;
  Runner& runner_;
  Budget budget_;
  std::vector<Job>& jobs_;
  ExecutorOptions options_;
  Observer& observer_;
  Resolver resolver_;
  Rations rations_;

  std::vector<Attempt> attempts_;
  std::mutex mutex_;
  std::set<std::string> fresh_;
};

}  // namespace wheelgrid
