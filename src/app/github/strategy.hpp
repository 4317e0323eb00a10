#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// A scalar in a workflow's matrix. An object is as many of these as it has scalars.
struct Leaf {
  Strings path;      // The matrix key, then the fields of objects.
  std::string text;  // As written: 3.10 stays 3.10.
  bool quoted = false;
};
using Leaves = std::vector<Leaf>;

/// One job's `strategy`, as written.
struct Strategy {
  std::string job;
  std::vector<std::vector<Leaves>> axes;  // The values of each.
  std::vector<Leaves> exclude;
  std::vector<Leaves> include;
  bool fail_fast = true;
  Strings left_out;  // What the job says that this does not hold.
};

/// `job` may be empty if only one has a matrix.
Strategy read_strategy(const SourceText& workflow, const std::string& job);

/// The combinations that GitHub would run, in its order.
std::vector<Leaves> expand(const Strategy& strategy);

}  // namespace wheelgrid
