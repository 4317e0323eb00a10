#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "store/runs.hpp"

namespace wheelgrid {

/// Gathers every cause for a run to end early: a signal, `cancel`, a newer run, a first failure.
class RunControl {
 public:
  RunControl(const LiveRuns& live, std::string run, const std::stop_token& signal);

  /// Supersedes all but the last of the group's `runs` that are alive, which may mean this one.
  void join_group(const Strings& runs);
  /// Sees whether another process has asked for a stop.
  void poll();
  void fail_fast();

  [[nodiscard]] std::stop_token stop() const { return stop_.get_token(); }
  /// The run's status, given that of its cells.
  [[nodiscard]] Status status(Status of_cells) const;
  [[nodiscard]] const std::string& superseded_by() const { return superseded_by_; }

 private:
  const LiveRuns& live_;
  std::string run_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_;
  bool in_group_ = false;
  bool failed_fast_ = false;
  std::string superseded_by_;
};

/// Asks a run to stop, and waits for a while. False if it is still alive then.
bool cancel_run(const LiveRuns& live, const std::string& run);

}  // namespace wheelgrid
