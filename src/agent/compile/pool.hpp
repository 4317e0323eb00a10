#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "base/files.hpp"

namespace wheelgrid {

/// The cores and memory that all compilers of a run draw from. They are ranges of an empty file,
/// held as locks, so that the kernel takes back those of a compiler that is killed.
struct CorePool {
  std::string file;  // Empty for no bound.
  int cores = 1;
  std::uint64_t memory = 0;

  // These are of one job.
  std::uint64_t memory_per_step = 0;
  std::string own_file;
  int own_cores = 0;  // 0: as many as are free.
};

/// A core, and the memory for one step of a compile.
class Slot {
 public:
  static std::optional<Slot> try_take(const CorePool& pool);
  /// Throws Cancelled when `stop` fires.
  static Slot take(const CorePool& pool, const std::stop_token& stop = {});

 private:
  std::vector<File> locks_;
};

}  // namespace wheelgrid
