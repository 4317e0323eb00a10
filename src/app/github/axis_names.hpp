#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/github/strategy.hpp"

namespace wheelgrid {

/// Gives the keys of a workflow's matrix the names and values that wheelgrid has for them.
class AxisNames {
 public:
  /// Adds to `notes` each key that it has to rename for another cause than its meaning.
  AxisNames(const std::vector<Leaves>& combinations, Strings& notes);

  /// Each leaf of the result has the name of its axis as its whole path.
  [[nodiscard]] Leaves translate(const Leaves& leaves) const;

  std::string targets_axis;  // The one that lists GPU targets; empty for none.

 private:
  struct Axis {
    std::string name;
    std::string meaning;  // A built-in axis; or cuda, rocm, torch, targets or runner; or empty.
  };

  std::map<Strings, Axis> axes_;
  bool arch_follows_runner_ = false;
};

}  // namespace wheelgrid
