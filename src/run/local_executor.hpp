#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "resolve/resolver.hpp"
#include "run/job_log.hpp"
#include "run/scheduler.hpp"
#include "steps/step.hpp"

namespace wheelgrid {

/// A node of the job graph, and what has become of it.
struct Job {
  Step step = Step::build;
  std::string name;
  const PlannedBuild* build = nullptr;
  const Finishing* finishing = nullptr;
  std::vector<std::size_t> needs;
  LockedSource source;

  Outcome outcome;
  JobRecord attempt;  // This run's, or the earlier one that it reuses.
  double seconds = 0;
  Strings log_tail;

  [[nodiscard]] bool is_recorded() const { return attempt.outcome.status != Status::not_run; }
};

struct ExecutorOptions {
  bool force = false;
  bool refresh = false;
  Strings labels;
};

/// Runs jobs on this machine, reuses finished keys, and records every attempt in the store.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(Site& site, std::vector<Job>& jobs, ExecutorOptions options, Observer& observer);

  std::optional<Outcome> prepare(std::size_t task, const std::stop_token& stop) override;
  Outcome execute(std::size_t task, int threads, const std::stop_token& stop) override;

 private:
  struct Attempt {
    std::unique_ptr<JobLog> log;
    Manifest manifest;
    /// Held until the attempt is recorded, so that whoever waits for the key finds it.
    std::optional<FileLock> key_lock;
  };

  void begin(std::size_t task, const std::stop_token& stop);
  /// Times `work`, turns its errors into outcomes, and records an attempt that has ended.
  std::optional<Outcome> guarded(std::size_t task,
                                 const std::function<std::optional<Outcome>()>& work);
  void record(Job& job, const JobLog& log, Outcome& outcome);
  void resolve_build(Job& job, Attempt& attempt);
  /// Gives the attempt its key. True if a finished one has the same, which the job then adopts.
  bool look_up(Job& job, const Manifest& manifest);
  Outcome build(Job& job, Attempt& attempt, int threads);
  Outcome finish(Job& job, Attempt& attempt);
  StepRequest request_for(const Job& build, const Manifest& manifest, int threads, JobLog& log);

  Site& site_;
  std::vector<Job>& jobs_;
  ExecutorOptions options_;
  Observer& observer_;
  Resolver resolver_;
  std::vector<Attempt> attempts_;
};

}  // namespace wheelgrid
