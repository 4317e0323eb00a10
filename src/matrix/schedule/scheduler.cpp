#include "matrix/schedule/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <thread>
#include <utility>

namespace wheelgrid {
namespace {

using Steady = std::chrono::steady_clock;

/// A build gives no thread back, and only make and ninja take more. So it waits this long to learn
/// how many of its siblings are cached.
constexpr auto look_up_grace = std::chrono::seconds(2);
constexpr auto tick = std::chrono::milliseconds(200);

class Scheduler {
 public:
  Scheduler(const std::vector<Task>& tasks, TaskRunner& runner, const Budget& budget,
            const TaskEvents& events)
      : tasks_(tasks), runner_(runner), budget_(budget), events_(events), nodes_(tasks.size()) {
    for (std::size_t task = 0; task < tasks.size(); ++task) {
      nodes_[task].unmet = tasks[task].needs.size() + tasks[task].after.size();
      for (const std::size_t need : tasks[task].needs) nodes_[need].dependents.push_back(task);
      for (const std::size_t other : tasks[task].after) nodes_[other].followers.push_back(task);
      if (nodes_[task].unmet > 0) continue;
      to_prepare_.push_back(task);
      if (compiles(task)) rivals_.insert(task);
    }
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback forward(stop, [&] { stop_.request_stop(); });
    try {
      for (auto next_tick = Steady::now() + tick; done_ < tasks_.size();) {
        start_preparing();
        start_executing();
        hand_out_idle_threads();
        start_testing();
        if (done_ < tasks_.size()) collect(next_tick);
        if (Steady::now() < next_tick) continue;
        events_.on_tick();
        next_tick = Steady::now() + tick;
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
    std::vector<std::size_t> followers;
    int threads = 0;  // Held while it executes, each with the memory that `limits` gives it.
    Limits limits;
    bool is_testing = false;
    bool done = false;
  };

  enum class Cache { cold, warming, warm };
  using Report = std::pair<std::size_t, std::optional<Outcome>>;

  [[nodiscard]] bool compiles(std::size_t task) const { return tasks_[task].pool == Pool::compile; }

  [[nodiscard]] Cache cache_of(std::size_t task) const {
    if (tasks_[task].family.empty()) return Cache::warm;
    const auto found = caches_.find(tasks_[task].family);
    return found == caches_.end() ? Cache::cold : found->second;
  }

  void spawn(std::size_t task, const std::function<std::optional<Outcome>()>& work) {
    workers_[task] = std::jthread([this, task, work] {
      auto outcome = work();
      const std::scoped_lock lock(mutex_);
      reports_.emplace_back(task, std::move(outcome));
      reported_.notify_one();
    });
  }

  void start_preparing() {
    const int places = (budget_.local_threads > 0 ? budget_.local_threads : budget_.threads) + 1;
    while (!to_prepare_.empty() && (stop_.stop_requested() || preparing_ < places)) {
      const std::size_t task = to_prepare_.front();
      to_prepare_.pop_front();
      if (stop_.stop_requested() && tasks_[task].pool != Pool::none) {
        finish(task, {Status::cancelled});
        continue;
      }
      ++preparing_;
      spawn(task, [this, task] { return runner_.prepare(task, stop_.get_token()); });
    }
  }

  void start_testing() {
    for (auto next = to_test_.begin(); next != to_test_.end();) {
      const std::size_t task = *next++;
      const Pool pool = tasks_[task].pool;
      const int places = std::max(pool == Pool::test ? budget_.threads / 2 : budget_.gpus, 1);
      if (stop_.stop_requested()) {
        to_test_.erase(task);
        finish(task, {Status::cancelled});
      } else if (testing_[pool] < places) {
        to_test_.erase(task);
        ++testing_[pool];
        nodes_[task].is_testing = true;
        spawn(task, [this, task] { return runner_.execute(task, 1, stop_.get_token()); });
      }
    }
  }

  void start_executing() {
    if (stop_.stop_requested()) {
      for (const std::size_t task : std::exchange(to_execute_, {}))
        finish(task, {Status::cancelled});
    }
    if (rivals_.size() > to_execute_.size() && Steady::now() < waiting_since_ + look_up_grace)
      return;
    for (auto next = to_execute_.begin(); next != to_execute_.end();) {
      const std::size_t task = *next++;
      if (cache_of(task) == Cache::warming) continue;
      const Limits limits = runner_.limits(task);
      const int threads = threads_for(limits);
      // Those behind it wait too, or a task that needs much would never get it.
      if (threads == 0) return;
      if (cache_of(task) == Cache::cold) caches_[tasks_[task].family] = Cache::warming;
      to_execute_.erase(task);
      rivals_.erase(task);
      nodes_[task].limits = limits;
      hold(task, threads);
      runner_.grant(task, threads);
      spawn(task, [=, this] { return runner_.execute(task, threads, stop_.get_token()); });
    }
  }

  /// Threads that no waiting task could use go to the running builds, to each in turn.
  void hand_out_idle_threads() {
    const auto could_start = [&](std::size_t task) { return cache_of(task) != Cache::warming; };
    if (budget_.local_threads > 0 || preparing_ > 0 || stop_.stop_requested() ||
        used_threads_ >= budget_.threads || std::ranges::any_of(rivals_, could_start))
      return;
    std::set<std::size_t> grown;
    for (int before = -1; std::exchange(before, used_threads_) != used_threads_;) {
      for (const auto& [task, worker] : workers_) {
        const Node& node = nodes_[task];
        const int step = node.limits.threads_per_compiler;
        if (!compiles(task) || node.threads == 0 || free_threads(node.limits) < step ||
            (node.limits.threads > 0 && node.threads + step > node.limits.threads))
          continue;
        hold(task, node.threads + step);
        grown.insert(task);
      }
    }
    for (const std::size_t task : grown) runner_.grant(task, nodes_[task].threads);
  }

  /// How many tasks could start now, up to `most`. A family with a cold cache counts once.
  [[nodiscard]] int count_rivals(int most) const {
    int count = 0;
    std::set<std::string> cold;
    for (auto task = rivals_.begin(); task != rivals_.end() && count < most; ++task) {
      const Cache cache = cache_of(*task);
      if (cache == Cache::warm ||
          (cache == Cache::cold && cold.insert(tasks_[*task].family).second)) {
        ++count;
      }
    }
    return std::max(count, 1);
  }

  /// Those that are free, and that the free memory holds.
  [[nodiscard]] int free_threads(const Limits& limits) const {
    const int free = std::max(budget_.threads - used_threads_, 0);
    if (limits.memory_per_thread == 0) return free;
    const std::uint64_t free_memory = budget_.memory - std::min(used_memory_, budget_.memory);
    return static_cast<int>(
        std::min(static_cast<std::uint64_t>(free), free_memory / limits.memory_per_thread));
  }

  /// An even share of the free threads; 0 if they are too few.
  [[nodiscard]] int threads_for(const Limits& limits) const {
    const int free = free_threads(limits);
    const int most = limits.threads > 0 ? limits.threads : budget_.threads;
    const int step = std::min(limits.threads_per_compiler, most);
    const int rivals = count_rivals(free);
    const int share = std::min((free + rivals - 1) / rivals, most);
    if (free >= step) return std::max(share - share % step, step);
    // What wants more than there is runs alone, rather than never.
    return used_threads_ == 0 ? std::max(free, 1) : 0;
  }

  void hold(std::size_t task, int threads) {
    Node& node = nodes_[task];
    used_memory_ -= node.limits.memory_per_thread * static_cast<std::uint64_t>(node.threads);
    used_memory_ += node.limits.memory_per_thread * static_cast<std::uint64_t>(threads);
    used_threads_ += threads - std::exchange(node.threads, threads);
  }

  void collect(Steady::time_point deadline) {
    std::unique_lock lock(mutex_);
    reported_.wait_until(lock, deadline, [&] { return !reports_.empty(); });
    const std::vector<Report> reports = std::exchange(reports_, {});
    lock.unlock();
    for (const auto& [task, outcome] : reports) {
      workers_.erase(task);
      if (std::exchange(nodes_[task].is_testing, false)) {
        --testing_[tasks_[task].pool];
      } else if (nodes_[task].threads == 0) {
        --preparing_;
      } else if (cache_of(task) == Cache::warming) {
        caches_[tasks_[task].family] =
            outcome && succeeded(outcome->status) ? Cache::warm : Cache::cold;
      }
      hold(task, 0);
      if (outcome) {
        finish(task, *outcome);
      } else if (tasks_[task].pool == Pool::test || tasks_[task].pool == Pool::gpu_test) {
        to_test_.insert(task);
      } else {
        if (to_execute_.empty()) waiting_since_ = Steady::now();
        to_execute_.insert(task);
        rivals_.insert(task);
      }
    }
  }

  void finish(std::size_t task, const Outcome& outcome) {
    if (std::exchange(nodes_[task].done, true)) return;
    ++done_;
    rivals_.erase(task);
    events_.on_done(task, outcome);
    for (const std::size_t next : nodes_[task].dependents) {
      if (outcome.status > Status::built) {
        finish(next, {outcome.status == Status::cancelled ? Status::cancelled : Status::skipped});
      } else {
        release(next);
      }
    }
    for (const std::size_t next : std::views::reverse(nodes_[task].followers)) release(next);
  }

  void release(std::size_t task) {
    if (--nodes_[task].unmet > 0) return;
    to_prepare_.push_front(task);
    if (compiles(task)) rivals_.insert(task);
  }

  const std::vector<Task>& tasks_;
  TaskRunner& runner_;
  Budget budget_;
  const TaskEvents& events_;
  std::vector<Node> nodes_;
  std::stop_source stop_;

  std::deque<std::size_t> to_prepare_;
  std::set<std::size_t> to_execute_;  // In the order of the matrix.
  std::set<std::size_t> rivals_;      // Builds that wait for no other task, and may want threads.
  std::map<std::string, Cache> caches_;
  std::set<std::size_t> to_test_;
  std::map<Pool, int> testing_;

  Steady::time_point waiting_since_;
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

void run_tasks(const std::vector<Task>& tasks, TaskRunner& runner, const Budget& budget,
               const std::stop_token& stop, const TaskEvents& events) {
  Scheduler(tasks, runner, budget, events).run(stop);
}

}  // namespace wheelgrid
