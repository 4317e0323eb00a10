#pragma once

#include <atomic>
#include <stop_token>
#include <thread>

namespace wheelgrid {

/// Turns SIGINT, SIGTERM and SIGHUP into a stop request, and ends the process at a further
/// SIGINT. Make it before any other thread.
class SignalWatcher {
 public:
  SignalWatcher();

  [[nodiscard]] std::stop_token stop() const { return source_.get_token(); }
  /// The first signal that came, or 0.
  [[nodiscard]] int signal() const { return signal_; }

 private:
  std::stop_source source_;
  std::atomic<int> signal_ = 0;
  std::jthread thread_;
};

}  // namespace wheelgrid
