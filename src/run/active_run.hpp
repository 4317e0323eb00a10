#pragma once

#include <chrono>

#include "run/cell_recorder.hpp"
#include "run/control.hpp"
#include "run/report.hpp"

namespace wheelgrid {

/// The record of a run that is about to begin.
RunRecord new_run_record(const Matrix& matrix, const Blobs& blobs, const Clock& clock);
/// Adds the commits of its snapshots, and what differs from them.
void describe_sources(RunSetup& setup, RunRecord& run);

/// A run from its first row in the store to its last.
class ActiveRun {
 public:
  ActiveRun(RunSetup& setup, RunRecord record, RunKind kind);

  /// Takes every job to an outcome, registers each cell as it finishes, and copies its files out.
  /// Throws only for a fault of the run as a whole.
  void run_jobs(TaskRunner& runner, const Budget& budget);
  [[nodiscard]] bool was_stopped() const { return control_.stop().stop_requested(); }
  RunReport end();

 private:
  FileLock begin();
  void conclude(std::size_t task, Outcome outcome);

  RunSetup& setup_;
  Store& store_;
  RunRecord record_;
  RunKind kind_;
  CellRecorder recorder_;
  FileLock alive_;
  RunControl control_;
};

}  // namespace wheelgrid
