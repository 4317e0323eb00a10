#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/setup.hpp"
#include "run/wheelhouse.hpp"

namespace wheelgrid {

/// Takes news of cells to the store, the output folder and the observer.
class Courier {
 public:
  Courier(Setup& setup, const BuildOptions& options, Observer& observer);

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
  void deliver();
  void finish();

 private:
  /// Whether `cell` takes the place of what the run has for it.
  bool becomes_current(const CellRecord& cell);
  /// A cell whose files cannot be copied out fails alone.
  void copy_out(CellRecord& cell);

  Setup& setup_;
  const BuildOptions& options_;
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
