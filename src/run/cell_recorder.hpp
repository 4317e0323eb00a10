#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/run_setup.hpp"
#include "run/wheelhouse.hpp"

namespace wheelgrid {

enum class RunKind {
  fresh,
  joined,    // Its jobs join an earlier run, with that one's snapshots and locks.
  trial,     // The same, but the results do not join it, and no later job reuses them.
  sharding,  // Runs no job, and leaves them all to shards.
  shard,
};

/// Takes news of cells to the store, the output folder and the observer.
class CellRecorder {
 public:
  CellRecorder(RunSetup& setup, RunKind kind);

  [[nodiscard]] bool concerns(const CellRecord& cell) const {
    return !of_other_shards_.contains(cell.name);
  }
  [[nodiscard]] std::size_t cell_count() const {
    return setup_.graph.cells.size() - of_other_shards_.size();
  }

  void add(const CellRecord& cell);
  /// Lets the other shards of the run use a job that has succeeded.
  void add(const Job& job);
  /// Each commit waits for the disk, so this takes all the news that has gathered at once.
  void flush();
  void finish();

 private:
  /// Whether `cell` takes the place of what the run has for it.
  bool becomes_current(const CellRecord& cell);
  /// A cell whose files cannot be copied out fails alone.
  void copy_out(CellRecord& cell);

  RunSetup& setup_;
  RunKind kind_;
  Store& store_;
  std::optional<Wheelhouse> wheelhouse_;  // A trial leaves no files.
  Observer& observer_;
  std::vector<CellRecord> news_;
  std::map<std::string, CellRecord> earlier_;  // The cells that had files before.
  std::set<std::string> placed_;
  std::set<std::string> of_other_shards_;
  std::map<std::string, SharedTask> tasks_;
};

}  // namespace wheelgrid
