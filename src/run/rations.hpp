#pragma once

#include <map>
#include <mutex>
#include <string>

#include "plan/plan.hpp"
#include "resolve/lock_book.hpp"
#include "run/scheduler.hpp"

namespace wheelgrid {

/// Learns from kills for memory how little each family of builds must be given, and keeps what
/// worked for later runs with the same budget. Threads may share it.
class Rations {
 public:
  Rations(LockBook& locks, const Budget& budget, std::string matrix_file)
      : locks_(locks), budget_(budget), matrix_file_(std::move(matrix_file)) {}

  Limits limits_for(const PlannedBuild& build);
  /// After a kill: half the threads in the same memory, and at last the whole budget for one.
  /// False if the build had that already.
  bool tighten(const PlannedBuild& build, int threads, std::uint64_t memory_per_thread);
  void remember(const PlannedBuild& build);

 private:
  struct Ration {
    int threads = 0;
    std::uint64_t memory_per_thread = 0;
    bool is_new = false;
  };

  [[nodiscard]] std::string request(const PlannedBuild& build) const;
  Ration& ration_of(const PlannedBuild& build);

  LockBook& locks_;
  Budget budget_;
  std::string matrix_file_;
  std::mutex mutex_;
  std::map<std::string, Ration> rations_;
};

}  // namespace wheelgrid
