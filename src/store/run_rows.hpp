#pragma once

#include <vector>

#include "model/format/archive_index.hpp"
#include "store/artifacts.hpp"
#include "store/runs.hpp"

namespace wheelgrid {

/// Hands the rows of a run to other stores, and takes in theirs.
class RunRows {
 public:
  RunRows(Registry& registry, const Runs& runs, const Jobs& jobs, const Artifacts& artifacts)
      : registry_(registry), runs_(runs), jobs_(jobs), artifacts_(artifacts) {}

  /// All that the store knows of a run, with the jobs and locks that it used.
  [[nodiscard]] Tables of_run(const std::string& run) const;
  /// Takes in all of the rows or none. A cell keeps its later result, but none with files gives way
  /// to one without. So the order of merging does not matter, and a repeat changes nothing.
  void merge(std::vector<Tables> pieces);

 private:
  Registry& registry_;
  const Runs& runs_;
  const Jobs& jobs_;
  const Artifacts& artifacts_;
};

}  // namespace wheelgrid
