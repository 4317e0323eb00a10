#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/recipe.hpp"
#include "model/status.hpp"

namespace wheelgrid {

/// What a task waits for before it executes.
enum class Pool {
  none,     // It is prepared even after a stop. If it must execute, that is as `compile`.
  compile,  // A share of the threads and the memory.
  test,     // These two wait only for others of their kind, so that no test stands behind builds.
  gpu_test,
};

struct Task {
  std::vector<std::size_t> needs;  // Earlier tasks.
  Pool pool = Pool::none;
  /// Tasks of one family share a compiler cache. One of them fills it before the others start.
  std::string family;
  /// Tasks whose result may spare it its work. It waits for them, whatever their outcome.
  std::vector<std::size_t> after;
};

/// Decides where and how tasks run. Called from several threads, and never throws.
class TaskRunner {
 public:
  TaskRunner() = default;
  TaskRunner(TaskRunner&&) = delete;
  virtual ~TaskRunner() = default;

  /// Resolves the task and looks it up. Empty if it has to be executed.
  virtual std::optional<Outcome> prepare(std::size_t task, const std::stop_token& stop) = 0;
  /// Asked when the task's turn comes, since its siblings may have shown what it needs.
  virtual Limits limits(std::size_t task) = 0;
  /// Tells of the threads that a task holds: before it executes, and whenever they become more.
  virtual void grant(std::size_t /*task*/, int /*threads*/) {}
  /// Empty if it is to be executed once more.
  virtual std::optional<Outcome> execute(std::size_t task, int threads,
                                         const std::stop_token& stop) = 0;
};

/// What all running tasks may use together.
struct Budget {
  int threads = 1;
  std::uint64_t memory = 0;
  int gpus = 0;
  int local_threads = 0;  // For resolving and finishing, where `threads` are other machines'.
};

/// Both are called on the thread that runs the tasks.
struct TaskEvents {
  std::function<void(std::size_t, const Outcome&)> on_done;
  std::function<void()> on_tick = [] {};  // Several times a second.
};

/// Takes every task to an outcome.
///
/// A task behind one that did not succeed is skipped, and a failure stops nothing else. The outcome
/// `not-run` leaves it to the runner what becomes of those behind it. After a stop request no
/// task starts to execute, but what has been built is still finished.
void run_tasks(const std::vector<Task>& tasks, TaskRunner& runner, const Budget& budget,
               const std::stop_token& stop, const TaskEvents& events);

}  // namespace wheelgrid
