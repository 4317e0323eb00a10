#include "matrix/schedule/scheduler.hpp"

#include <array>
#include <atomic>
#include <condition_variable>
#include <latch>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "support/fixture.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

class SchedulerTest : public testing::Test, public TaskRunner {
 protected:
  std::optional<Outcome> prepare(std::size_t task, const std::stop_token& /*stop*/) override {
    if (cached.contains(task)) return Outcome{Status::cached};
    return tasks[task].pool != Pool::none ? std::nullopt : std::optional(Outcome{Status::built});
  }

  Limits limits(std::size_t /*task*/) override { return each; }

  void grant(std::size_t task, int threads) override {
    granted.at(task) = threads;
    granted.at(task).notify_all();
  }

  std::optional<Outcome> execute(std::size_t task, int threads,
                                 const std::stop_token& stop) override {
    std::unique_lock lock(mutex_);
    given[task] = threads;
    most_threads = std::max(most_threads, running_ += threads);
    lock.unlock();
    const Status status = work(task, stop);
    lock.lock();
    running_ -= threads;
    return status == Status::not_run ? std::nullopt : std::optional(Outcome{status});
  }

  Strings run(const Budget& budget) {
    Strings statuses(tasks.size());
    run_tasks(tasks, *this, budget, source.get_token(),
              {[&](std::size_t task, const Outcome& outcome) {
                statuses[task] += name(outcome.status);
              }});
    return statuses;
  }

  static Task build(std::vector<std::size_t> needs = {}) {
    return {std::move(needs), Pool::compile};
  }
  static Task sibling(std::string family) { return {{}, Pool::compile, std::move(family)}; }
  static Task finish(std::size_t build) { return {{build}}; }

  std::vector<Task> tasks;
  Limits each;
  std::set<std::size_t> cached;
  std::function<Status(std::size_t, const std::stop_token&)> work = [](auto, auto&) {
    return Status::built;
  };
  std::stop_source source;
  std::map<std::size_t, int> given;
  std::array<std::atomic<int>, 64> granted{};
  int most_threads = 0;

 private:
  std::mutex mutex_;
  int running_ = 0;
};

TEST_F(SchedulerTest, AFailureSkipsWhatNeedsItAndStopsNothingElse) {
  tasks = {build(), build(), build({0, 1}), finish(1), finish(2)};
  work = [](std::size_t task, auto&) { return task == 0 ? Status::failed : Status::built; };
  EXPECT_THAT(run({1}), ElementsAre("failed", "built", "skipped", "built", "skipped"));
}

TEST_F(SchedulerTest, BuildsRunSideBySideAndShareTheThreads) {
  tasks = {build(), build(), build()};
  std::latch all_running(3);
  work = [&](auto, auto&) {
    all_running.arrive_and_wait();
    return Status::built;
  };
  run({6});
  EXPECT_EQ(given, (std::map<std::size_t, int>{{0, 2}, {1, 2}, {2, 2}}));
}

TEST_F(SchedulerTest, TheOneBuildThatIsNotCachedGetsTheWholeMachine) {
  tasks = {build(), build(), build()};
  cached = {1, 2};
  EXPECT_THAT(run({8}), ElementsAre("built", "cached", "cached"));
  EXPECT_EQ(given, (std::map<std::size_t, int>{{0, 8}}));
}

TEST_F(SchedulerTest, MemoryBoundsTheThreadsButNeverStarvesABuild) {
  tasks.assign(3, build());
  each.memory_per_thread = 4 * gibibyte;
  EXPECT_THAT(run({64, 16 * gibibyte}), testing::Each("built"));
  EXPECT_EQ(given[0], 2);
  EXPECT_LE(most_threads, 4);
  most_threads = 0;
  EXPECT_THAT(run({64, gibibyte}), testing::Each("built"));
  EXPECT_EQ(most_threads, 1);
}

TEST_F(SchedulerTest, TheLastBuildIsGrantedWhatTheOthersLeaveWithinItsLimits) {
  tasks.assign(2, build());
  work = [&](std::size_t task, auto&) {
    if (task == 1) granted[1].wait(4);
    return Status::built;
  };
  run({8});
  EXPECT_EQ(granted[1], 8);
  each = {.threads = 6};
  run({8});
  EXPECT_EQ(granted[1], 6);
  each = {.memory_per_thread = gibibyte};
  run({64, 8 * gibibyte});
  EXPECT_EQ(granted[1], 8);
}

TEST_F(SchedulerTest, ATaskWaitsForThoseThatMaySpareItWhateverTheirOutcome) {
  tasks = {{.pool = Pool::compile, .after = {1}}, build()};
  std::atomic<bool> has_ended = false;
  work = [&](std::size_t task, auto&) {
    return has_ended.exchange(true) && task == 0 ? Status::built : Status::failed;
  };
  EXPECT_THAT(run({8}), ElementsAre("built", "failed"));
  EXPECT_EQ(given[1], 8);
}

TEST_F(SchedulerTest, ThreadsComeInWholeCompilers) {
  tasks.assign(3, build());
  each = {.threads_per_compiler = 2, .memory_per_thread = 4 * gibibyte};
  run({64, 16 * gibibyte});
  EXPECT_LE(most_threads, 4);
  for (const auto& [task, threads] : given) EXPECT_EQ(threads % 2, 0);
}

TEST_F(SchedulerTest, OneBuildOfEachFamilyWarmsTheCacheWithAllItsShare) {
  tasks = {sibling("a"), sibling("a"), sibling("a"), sibling("b"), sibling("b")};
  std::latch leaders(2);
  std::atomic<int> warm = 0;
  work = [&](std::size_t task, auto&) {
    const int family = task < 3 ? 1 : 2;
    if (task == 0 || task == 3) {
      leaders.arrive_and_wait();
      warm |= family;
    }
    return (warm & family) != 0 ? Status::built : Status::failed;
  };
  EXPECT_THAT(run({8}), testing::Each("built"));
  EXPECT_EQ(given[0], 4);
  EXPECT_EQ(given[3], 4);
}

TEST_F(SchedulerTest, WhenTheFirstOfAFamilyFailsTheNextTakesItsPlace) {
  tasks.assign(3, sibling("a"));
  work = [](std::size_t task, auto&) { return task == 0 ? Status::failed : Status::built; };
  EXPECT_THAT(run({8}), ElementsAre("failed", "built", "built"));
  EXPECT_EQ(given[1], 8);
}

TEST_F(SchedulerTest, ATaskThatRunsAgainGetsItsNewLimits) {
  tasks = {build(), finish(0)};
  work = [&](auto, auto&) {
    return std::exchange(each.threads, 2) == 0 ? Status::not_run : Status::built;
  };
  EXPECT_THAT(run({8}), ElementsAre("built", "built"));
  EXPECT_EQ(given[0], 2);
}

TEST_F(SchedulerTest, ATestStartsWhileBuildsHoldEveryThread) {
  tasks = {build(), build(), finish(0), {{2}, Pool::test}};
  std::latch both_running(2);
  work = [&](std::size_t task, auto&) {
    if (task != 0) both_running.arrive_and_wait();
    return task == 3 ? Status::passed : Status::built;
  };
  EXPECT_THAT(run({1}), ElementsAre("built", "built", "built", "passed"));
}

TEST_F(SchedulerTest, AStopEndsRunningWorkButFinishesWhatIsBuilt) {
  tasks = {build(), build(), build(), finish(0), finish(1), finish(2)};
  std::latch both_running(2);
  work = [&](std::size_t task, const std::stop_token& stop) {
    both_running.arrive_and_wait();
    if (task == 0) {
      source.request_stop();
      return Status::built;
    }
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, stop, [] { return false; });
    return Status::cancelled;
  };
  EXPECT_THAT(run({2}),
              ElementsAre("built", "cancelled", "cancelled", "built", "cancelled", "cancelled"));
}

}  // namespace
}  // namespace wheelgrid
