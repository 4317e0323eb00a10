#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/records.hpp"

namespace wheelgrid {

/// One job that failed or had no runner, and the cells that it held up.
struct Setback {
  std::string job;
  Outcome outcome;
  Strings log_tail;
  Strings cells;
};

struct Comparison {
  std::string cell;
  std::string file;
  std::string original;  // Digests; one is empty if only the other side has the file.
  std::string rebuilt;
  Strings entries;  // Those inside a wheel that differ.

  [[nodiscard]] bool is_same() const { return original == rebuilt; }
};

struct RunReport {
  RunRecord run;
  std::vector<CellRecord> cells;
  std::vector<Setback> setbacks;
  CompileCounts compiles;  // Of all jobs, each counted once.
  std::string superseded_by;
  std::optional<std::vector<Comparison>> comparisons;
};

struct Check {
  std::string name;
  bool ok = true;
  std::string message;
  std::string hint;
};

struct CellChecks {
  std::string name;
  Check build;  // With those of its parts.
  std::optional<Check> test;
};

/// What this machine has, and which cells it can build and test.
struct Checkup {
  std::vector<Check> machine;
  std::vector<CellChecks> cells;
};

/// One input that differs between two manifests. A side is empty where the input is absent.
struct Change {
  std::string kind;  // file, setting, image, package, tool, requirement, input or wheelgrid
  std::string name;
  std::string before;
  std::string after;
};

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

}  // namespace wheelgrid
