#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/step_cost.hpp"

namespace wheelgrid {

struct FileCompile {
  std::string file;
  std::string result;  // "hit", "miss" or "uncached"
  std::string reason;
  double seconds = 0;
  std::vector<StepCost> steps;  // Those that ran.

  /// The step with the highest peak of memory.
  [[nodiscard]] StepCost largest_step() const;
};

/// How the compiler cache served a job.
struct CompileCounts {
  int hits = 0;
  int misses = 0;
  int uncached = 0;
  /// The slowest first. Hits for which no file and no flag had changed are only counted.
  std::vector<FileCompile> files;
  std::uint64_t peak_memory = 0;  // Of any one step; for a hit, when it ran.
  std::set<std::string> dropped;  // The GPU targets that no declared card needs.

  void add(const CompileCounts& more);
  [[nodiscard]] std::string dropped_text() const;
};

}  // namespace wheelgrid
