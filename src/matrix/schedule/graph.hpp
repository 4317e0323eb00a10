#pragma once

#include <map>
#include <string>
#include <vector>

#include "matrix/plan/plan.hpp"
#include "matrix/schedule/scheduler.hpp"
#include "model/records.hpp"

namespace wheelgrid {

/// A node of the job graph, and what has become of it.
struct Job {
  Step step = Step::build;
  std::string name;
  const PlannedBuild* build = nullptr;
  const Finishing* finishing = nullptr;
  std::vector<std::size_t> needs;  // A finish job's build; a test's finish job; then the parts.
  const PlannedTest* test = nullptr;
  LockedSource source;
  bool is_assigned = true;  // False for one that another shard of the run is to do.
  std::string pinned;       // The attempt that did it there.

  bool has_ended = false;  // With the outcome `not-run`, it is left to another machine.
  Outcome outcome;
  JobRecord attempt;            // This run's last, or the earlier one that it reuses.
  const Job* lender = nullptr;  // The build of an older Python, whose attempt that is.
  Strings failed_attempts;
  CompileCounts compiles;
  double seconds = 0;
  Strings log_tail;

  [[nodiscard]] const Recipe& recipe() const {
    return test != nullptr ? test->recipe : build->recipe;
  }
  /// The same in every plan of one matrix.
  [[nodiscard]] std::string identity() const;
  /// The builds whose wheels it waits to see, before it builds its own.
  [[nodiscard]] std::vector<std::size_t> possible_lenders() const;
  [[nodiscard]] bool is_recorded() const { return attempt.outcome.status != Status::not_run; }
};

/// One job that failed or had no runner, and the cells that it held up.
struct JobFailure {
  std::string job;
  Outcome outcome;
  Strings log_tail;
  Strings cells;
};

/// The job graph of one run, and its cells as the jobs behind them end.
class Graph {
 public:
  explicit Graph(const Plan& plan);

  [[nodiscard]] std::vector<Task> tasks() const;
  /// Takes in the outcome of a job, and returns the cells that have news. One whose test is still
  /// to come has its artifacts, and the status `running`. The caller says where they lie.
  std::vector<CellRecord*> conclude(std::size_t task, const Outcome& outcome);
  /// Fails a cell for a cause outside its jobs, unless one of those has. Returns the cell.
  const CellRecord& fail_cell(const std::string& name, const Outcome& outcome);
  /// Whether one of the jobs that `job` needs is left to another machine, or to a later command.
  [[nodiscard]] bool waits(const Job& job) const;
  /// The worst that befell a cell that is not optional.
  [[nodiscard]] Status status() const;
  [[nodiscard]] bool has_failed() const { return worst_ == Status::failed; }

  /// The jobs behind a cell, each after those that it needs.
  [[nodiscard]] std::vector<std::size_t> jobs_of(std::size_t cell) const;

  std::vector<Job> jobs;  // Builds first, in the places that they have in the plan.
  std::vector<CellRecord> cells;
  std::map<std::size_t, JobFailure> failures;

 private:
  /// The job that is to blame for a skipped one; any other job stands for itself.
  [[nodiscard]] std::size_t cause_of(std::size_t task) const;
  void list_jobs(std::size_t task, std::vector<std::size_t>& list) const;
  [[nodiscard]] bool has_ended(std::size_t task) const { return jobs[task].has_ended; }
  void update_cell(std::size_t index);
  void apply_fault(std::size_t index);
  void blame(CellRecord& cell, std::size_t task);

  struct LastJobs {
    std::size_t finish;
    std::optional<std::size_t> test;
  };

  std::vector<LastJobs> last_jobs_;                           // By cell.
  std::map<std::size_t, std::vector<std::size_t>> cells_of_;  // By finish or test job.
  std::map<std::size_t, Outcome> faults_;                     // From `fail_cell`, by cell.

  Status worst_ = Status::cached;
};

}  // namespace wheelgrid
