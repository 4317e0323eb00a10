#pragma once

#include <vector>

#include "app/changes.hpp"
#include "app/execution.hpp"

namespace wheelgrid {

/// What a run would do about one job.
struct Forecast {
  std::string job;
  Step step = Step::build;
  /// `cached`; `not-run` if it would run; `skipped` if its key waits for a job that would run;
  /// or what keeps it from being resolved.
  Outcome outcome;
  std::string key;
  std::string earlier_run;  // Where it is cached, or else where it last succeeded.
  std::vector<Change> changes;
  CompileCounts compiles;  // Of that run.
};

struct CellForecast {
  std::string name;
  std::vector<Forecast> jobs;

  /// "cached", "to-run", "no-runner" or "failed".
  [[nodiscard]] std::string state() const {
    bool cached = true;
    for (const Forecast& job : jobs) {
      const Status status = job.outcome.status;
      if (status == Status::failed || status == Status::no_runner) return wheelgrid::name(status);
      cached = cached && status == Status::cached;
    }
    return cached ? "cached" : "to-run";
  }
};

struct ForecastOptions {
  SetupOptions setup;
  Strings labels;        // Of this machine.
  bool compare = false;  // Also finds what has changed since each job last succeeded.
};

/// Locks what `build` would, and says what it would run.
std::vector<CellForecast> forecast(const Matrix& matrix, ForecastOptions options,
                                   const Services& services);

/// Gives each job of the graph its key and the outcome of a forecast.
void look_up_all(RunSetup& setup, Executor& executor);

}  // namespace wheelgrid
