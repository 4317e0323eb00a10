#pragma once

#include <chrono>

namespace wheelgrid {

/// The date by which runs are stamped and aged. Tests move it.
class Clock {
 public:
  using Time = std::chrono::system_clock::time_point;

  Clock() = default;
  Clock(Clock&&) = delete;
  virtual ~Clock() = default;

  [[nodiscard]] virtual Time now() const { return std::chrono::system_clock::now(); }
};

inline const Clock& wall_clock() {
  static const Clock clock;
  return clock;
}

}  // namespace wheelgrid
