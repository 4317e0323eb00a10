#include "store/store.hpp"
#include "support/fixture.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

using std::chrono::days;

class ExpiryTest : public FolderTest {
 protected:
  /// A run that is kept for two weeks, by a clock that showed this many days from now.
  void add_run(const std::string& id, int day) {
    RunRecord run{.id = id,
                  .started = format_time(wall_clock().now() + days(day)),
                  .expires = format_time(wall_clock().now() + days(day + 14))};
    const FileLock alive = store.runs.begin(run, {});
    run.status = Status::built;
    store.runs.end(run);
  }

  Store store{path("store"), Store::Access::write};
};

TEST_F(ExpiryTest, RunsAgeWithOrdinaryPauses) {
  add_run("old", -140);
  add_run("due", -60);
  add_run("young", -3);
  EXPECT_THAT(store.retention.overdue_runs({}).runs, ElementsAre("due", "old"));
  EXPECT_THAT(store.retention.overdue_runs({days(2)}).runs, ElementsAre("young", "due", "old"));
}

TEST_F(ExpiryTest, ALeapAddsNothingToTheAgeOfARunButLaterDaysDo) {
  add_run("long before", -400);
  add_run("just before", -390);
  add_run("after", -5);
  EXPECT_THAT(store.retention.overdue_runs({}).runs, ElementsAre("long before"));
  EXPECT_EQ(store.retention.overdue_runs({}).doubted, 1U);
  EXPECT_THAT(store.retention.overdue_runs({.trust_clock = true}).runs,
              ElementsAre("just before", "long before"));
}

TEST_F(ExpiryTest, ALeapThatWasPutRightCancelsOut) {
  add_run("due", -30);
  add_run("young", -10);
  add_run("ahead", 365);
  add_run("behind", -3650);
  add_run("last", -1);
  EXPECT_THAT(store.retention.overdue_runs({}).runs, ElementsAre("due"));
  EXPECT_EQ(store.runs.all().at(0).id, "last");
}

TEST_F(ExpiryTest, AClockThatWentBackInStepsAgesNoRun) {
  add_run("young", -1);
  add_run("imported", -150);
  add_run("imported later", -75);
  EXPECT_THAT(store.retention.overdue_runs({}).runs, Not(Contains("young")));
}

}  // namespace
}  // namespace wheelgrid
