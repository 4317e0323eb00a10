#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <stop_token>
#include <vector>

#include "agent/order.hpp"
#include "base/clock.hpp"
#include "job/engine/engine.hpp"
#include "job/toolchain/provider.hpp"
#include "matrix/schedule/observer.hpp"

namespace wheelgrid {

struct FakeClock : Clock {
  [[nodiscard]] Time now() const override { return Clock::now() + std::chrono::days(days_ahead); }

  std::atomic<int> days_ahead = 0;
};

/// Keeps what a person would see.
class FakeObserver : public Observer {
 public:
  void run_started(const RunRecord& /*run*/, const Budget& /*budget*/) override {}
  void job_phase(const std::string& /*job*/, const std::string& /*phase*/) override {}
  void job_line(const std::string& /*job*/, const std::string& /*line*/) override {}
  void job_rests(const std::string& /*job*/) override {}
  void cell_done(const CellRecord& /*cell*/) override {}
  void warning(const Diagnostic& diagnostic) override {
    const std::scoped_lock lock(mutex_);
    warnings += render(diagnostic);
  }

  std::string warnings;

 private:
  std::mutex mutex_;
};

struct Silence : Progress {
  void write(std::string_view /*text*/) override {}
  void phase(const std::string& /*name*/) override {}
  void warn(const std::string& message, const std::string& /*hint*/) override {
    warnings += message;
  }
  [[nodiscard]] std::stop_token stop() const override { return {}; }

  std::string warnings;
};

/// Gives every role a layer of one package, whose version is `newest` when it is first locked.
struct FakeProvider : Provider {
  explicit FakeProvider(std::string its_name) : name(std::move(its_name)) {}

  void lock(const std::string& role, const LockRequest& request,
            EnvironmentLock& environment) const override;
  void install(const std::string& role, const Installation& job) const override;
  [[nodiscard]] std::vector<Component> describe(const std::string& role,
                                                const EnvironmentLock& environment) const override;

  std::string name;
  std::string newest = "1";
  mutable std::atomic<int> fills = 0;
};

/// Plays the agent. Its backend packs a wheel with new bytes each time, under $WHEEL_NAME, with
/// $WHEEL_HEADERS. Each line of a hook is one of these, in which a word $NAME is a variable:
///
///   true; false; echo WORDS; equal A B; wait (until a stop or a timeout); hog N (out of memory
///   with more threads); write FILE WORDS, unique FILE, gather FILE (of all inputs) and wheel,
///   which all go to $WHEELGRID_OUT; needs SPEC (as a backend would ask); broken (fails while
///   `is_broken`).
class FakeEngine : public Engine {
 public:
  [[nodiscard]] std::string name() const override { return "fake"; }
  [[nodiscard]] std::string problem() const override { return {}; }
  void require_emulation(Arch /*arch*/) const override {}
  ContainerResult run(const ContainerJob& job, const Sink& output,
                      const std::stop_token& stop) override;

  struct Call {
    Order order;
    ContainerJob container;
  };
  /// Those with this action since the last time.
  std::vector<Call> take(JobAction action);
  /// Blocks until so many jobs have come to a `wait`.
  void await_waiting(int jobs);

  std::string newest_package = "1.0";  // On the index.
  std::atomic<bool> is_broken = false;

 private:
  friend class FakeJob;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Call> calls_;
  int waiting_ = 0;
};

using WheelFiles = std::map<std::string, std::string>;
/// `files`, with the dist-info that a wheel of this name needs.
WheelFiles wheel_files(const std::string& name, WheelFiles files, const std::string& headers = {});
fs::path write_zip(const fs::path& path, const WheelFiles& files);

}  // namespace wheelgrid
