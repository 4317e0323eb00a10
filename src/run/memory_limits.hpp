#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "job/cache/locks.hpp"
#include "matrix/plan/plan.hpp"
#include "matrix/schedule/retries.hpp"

namespace wheelgrid {

/// Keeps the share that each family of builds has proved to need, for its siblings and for later
/// runs with the same budget. Threads may share it.
class MemoryLimits {
 public:
  MemoryLimits(Locks& locks, std::uint64_t budget, std::string matrix_file)
      : locks_(locks), budget_(budget), matrix_file_(std::move(matrix_file)) {}

  Limits limits_for(const PlannedBuild& build);
  /// After a kill of a job that had `given`. False if nothing is left to try.
  bool learn(const PlannedBuild& build, const MemoryShare& given);
  /// After a success.
  void remember(const PlannedBuild& build);

 private:
  struct Known {
    MemoryShare share;
    bool is_new = false;
  };

  [[nodiscard]] std::string request(const PlannedBuild& build) const;
  Known& known_of(const PlannedBuild& build);

  Locks& locks_;
  std::uint64_t budget_;
  std::string matrix_file_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace wheelgrid
