#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "model/recipe.hpp"
#include "model/status.hpp"

namespace wheelgrid {

struct Task {
  std::vector<std::size_t> needs;  // Earlier tasks.
  /// Set for a task that may compile. The others must come to an outcome in `prepare`.
  std::optional<Limits> limits;
};

/// Decides where and how tasks run. Called from several threads, and never throws.
class Executor {
 public:
  Executor() = default;
  Executor(Executor&&) = delete;
  virtual ~Executor() = default;

  /// Resolves the task and looks it up. Empty if it has to be executed.
  virtual std::optional<Outcome> prepare(std::size_t task, const std::stop_token& stop) = 0;
  virtual Outcome execute(std::size_t task, int threads, const std::stop_token& stop) = 0;
};

/// What all running tasks may use together.
struct Budget {
  int threads = 1;
  std::uint64_t memory = 0;
};

/// Takes every task to an outcome, and reports each to `on_done` on the calling thread.
///
/// A task behind one that did not succeed is skipped, and a failure stops nothing else. After a
/// stop request no task starts to execute, but what has been built is still finished.
void run_tasks(const std::vector<Task>& tasks, Executor& executor, const Budget& budget,
               const std::stop_token& stop,
               const std::function<void(std::size_t, const Outcome&)>& on_done);

}  // namespace wheelgrid
