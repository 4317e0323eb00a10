#pragma once

#include <optional>
#include <stop_token>

#include "run/executors/executor.hpp"
#include "run/executors/job_log.hpp"
#include "run/job_cache.hpp"
#include "run/run_setup.hpp"

namespace wheelgrid {

/// Only resolves jobs and looks them up. One that would run ends as `not-run`; nothing is recorded.
class DryRunner : public TaskRunner {
 public:
  /// With no `executor`, the jobs are for other machines, and all that can be is locked for them.
  DryRunner(RunSetup& setup, Executor* executor);

  std::optional<Outcome> prepare(std::size_t task, const std::stop_token& stop) override;
  Limits limits(std::size_t /*task*/) override { return {}; }
  std::optional<Outcome> execute(std::size_t /*task*/, int /*threads*/,
                                 const std::stop_token& /*stop*/) override {
    return Outcome{Status::not_run};
  }

 private:
  bool is_cached(Job& job, Progress& progress);
  Outcome lock_for_others(Job& job, JobLog& log);

  RunSetup& setup_;
  Executor* executor_;
  JobCache cache_;
};

}  // namespace wheelgrid
