#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "run/executors/executor.hpp"

namespace wheelgrid {

/// A node, once for each of its partitions.
struct SlurmNode {
  std::string name;
  std::string partition;
  bool in_default_partition = false;
  bool is_up = true;
  int cpus = 0;
  std::uint64_t memory = 0;  // 0 where the cluster does not count it.
  Strings features;
  std::map<std::string, int> gpus;  // By type, which may be empty.
};

/// Reads what `sinfo` prints for `sinfo_format`.
constexpr const char* sinfo_format = "%N|%P|%t|%c|%m|%f|%G";
std::vector<SlurmNode> parse_nodes(const std::string& text);

struct Placement {
  Strings options;  // For sbatch.
  std::vector<SlurmNode> nodes;
};

/// Prefers nodes that are up, then those that waste no GPU, then the default partition.
/// Throws Fault::unavailable if none meets `needs`.
Placement place(const std::vector<SlurmNode>& nodes, const Needs& needs);

/// `limits`, with a thread count and memory that one of the nodes has.
Limits fit_to(const std::vector<SlurmNode>& nodes, Limits limits);

}  // namespace wheelgrid
