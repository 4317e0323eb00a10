#include "run/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

namespace wheelgrid {
namespace {

using Clock = std::chrono::steady_clock;

/// A build keeps the threads that it starts with, so it waits this long to learn how many of its
/// siblings are cached.
constexpr auto look_up_grace = std::chrono::seconds(2);

class Scheduler {
 public:
  Scheduler(const std::vector<Task>& tasks, Executor& executor, const Budget& budget,
            const std::function<void(std::size_t, const Outcome&)>& on_done)
      : tasks_(tasks),
        executor_(executor),
        budget_(budget),
        on_done_(on_done),
        nodes_(tasks.size()) {
    for (std::size_t task = 0; task < tasks.size(); ++task) {
      nodes_[task].unmet = tasks[task].needs.size();
      for (const std::size_t need : tasks[task].needs) nodes_[need].dependents.push_back(task);
      if (tasks[task].needs.empty()) to_prepare_.push_back(task);
    }
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback forward(stop, [&] { stop_.request_stop(); });
    try {
      while (done_ < tasks_.size()) {
        start_preparing();
        start_executing();
        if (done_ < tasks_.size()) collect();
      }
    } catch (...) {
      stop_.request_stop();
      workers_.clear();
      throw;
    }
  }

 private:
  struct Node {
    std::size_t unmet = 0;
    std::vector<std::size_t> dependents;
    int threads = 0;  // Held while it executes.
    bool done = false;
  };

  using Report = std::pair<std::size_t, std::optional<Outcome>>;

  void spawn(std::size_t task, const std::function<std::optional<Outcome>()>& work) {
    workers_[task] = std::jthread([this, task, work] {
      auto outcome = work();
      const std::scoped_lock lock(mutex_);
      reports_.emplace_back(task, std::move(outcome));
      reported_.notify_one();
    });
  }

  void start_preparing() {
    while (!to_prepare_.empty() && (stop_.stop_requested() || preparing_ < budget_.threads + 1)) {
      const std::size_t task = to_prepare_.front();
      to_prepare_.pop_front();
      if (stop_.stop_requested() && tasks_[task].limits) {
        finish(task, {Status::cancelled});
        continue;
      }
      ++preparing_;
      spawn(task, [this, task] { return executor_.prepare(task, stop_.get_token()); });
    }
  }

  void start_executing() {
    while (!to_execute_.empty()) {
      const std::size_t task = *to_execute_.begin();
      if (stop_.stop_requested()) {
        to_execute_.erase(task);
        finish(task, {Status::cancelled});
        continue;
      }
      if (preparing_ > 0 && Clock::now() < waiting_since_ + look_up_grace) return;
      const int threads = threads_for(tasks_[task].limits.value());
      if (threads == 0) return;
      to_execute_.erase(task);
      account(task, threads);
      spawn(task, [=, this] { return executor_.execute(task, threads, stop_.get_token()); });
    }
  }

  /// An even share of the free threads, within the free memory; 0 if the task must wait.
  [[nodiscard]] int threads_for(const Limits& limits) const {
    const int free_threads = budget_.threads - used_threads_;
    const int rivals = static_cast<int>(to_execute_.size() + to_prepare_.size()) + preparing_;
    int threads = (free_threads + rivals - 1) / rivals;
    if (limits.threads > 0) threads = std::min(threads, limits.threads);
    if (limits.memory_per_thread > 0) {
      const std::uint64_t free_memory = budget_.memory - std::min(used_memory_, budget_.memory);
      threads = static_cast<int>(
          std::min(static_cast<std::uint64_t>(threads), free_memory / limits.memory_per_thread));
    }
    // One thread that wants more than there is runs alone, rather than never.
    return used_threads_ == 0 ? std::max(threads, 1) : threads;
  }

  void account(std::size_t task, int threads) {
    const std::uint64_t memory = tasks_[task].limits.value().memory_per_thread;
    Node& node = nodes_[task];
    used_threads_ += threads - node.threads;
    used_memory_ += memory * static_cast<std::uint64_t>(threads);
    used_memory_ -= memory * static_cast<std::uint64_t>(node.threads);
    node.threads = threads;
  }

  void collect() {
    std::unique_lock lock(mutex_);
    // Wakes now and then to see the grace end.
    reported_.wait_for(lock, std::chrono::milliseconds(200), [&] { return !reports_.empty(); });
    const std::vector<Report> reports = std::exchange(reports_, {});
    lock.unlock();
    for (const auto& [task, outcome] : reports) {
      workers_.erase(task);
      if (nodes_[task].threads > 0) {
        account(task, 0);
      } else {
        --preparing_;
      }
      if (outcome) {
        finish(task, *outcome);
      } else {
        if (to_execute_.empty()) waiting_since_ = Clock::now();
        to_execute_.insert(task);
      }
    }
  }

  void finish(std::size_t task, const Outcome& outcome) {
    if (std::exchange(nodes_[task].done, true)) return;
    ++done_;
    on_done_(task, outcome);
    for (const std::size_t next : nodes_[task].dependents) {
      if (!succeeded(outcome.status)) {
        finish(next, {outcome.status == Status::cancelled ? Status::cancelled : Status::skipped});
      } else if (--nodes_[next].unmet == 0) {
        to_prepare_.push_front(next);
      }
    }
  }

  const std::vector<Task>& tasks_;
  Executor& executor_;
  Budget budget_;
  const std::function<void(std::size_t, const Outcome&)>& on_done_;
  std::vector<Node> nodes_;
  std::stop_source stop_;

  std::deque<std::size_t> to_prepare_;
  std::set<std::size_t> to_execute_;  // In the order of the matrix.
  Clock::time_point waiting_since_;
  int preparing_ = 0;
  int used_threads_ = 0;
  std::uint64_t used_memory_ = 0;
  std::size_t done_ = 0;

  std::mutex mutex_;  // Guards reports_, which is all that workers touch.
  std::condition_variable reported_;
  std::vector<Report> reports_;
  std::map<std::size_t, std::jthread> workers_;
};

}  // namespace

void run_tasks(const std::vector<Task>& tasks, Executor& executor, const Budget& budget,
               const std::stop_token& stop,
               const std::function<void(std::size_t, const Outcome&)>& on_done) {
  Scheduler(tasks, executor, budget, on_done).run(stop);
}

}  // namespace wheelgrid
