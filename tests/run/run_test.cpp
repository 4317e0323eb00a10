#include "run/control.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class RunTest : public ProjectTest {
 protected:
  Strings thread_counts() {
    Strings counts;
    for (const auto& call : engine->take(JobAction::build))
      counts.push_back(call.order.variables.at("MAX_JOBS"));
    return counts;
  }

  std::string verdict(const RunReport& report) {
    return name(report.cells.at(0).test_status) + (report.cells[0].test_cached ? " before" : "");
  }
};

TEST_F(RunTest, AFailedCellStopsNoOtherAndIsTheOnlyOneBuiltAgain) {
  const std::string cells = "matrix.n = [1, 2, 3]\nbuild.env.N = '${{ n }}'\n";
  matrix(cells + "override = [{ when.n = 2, build.before = 'echo oh no; false' }]");
  const RunReport first = build();
  EXPECT_EQ(statuses(first), "built failed built");
  EXPECT_THAT(first.failures.at(0).log_tail, Contains("oh no"));
  matrix(cells);
  EXPECT_EQ(statuses(build()), "cached built cached");
  EXPECT_EQ(build().run.status, Status::cached);
}

TEST_F(RunTest, AnEditOrForceBuildsAgainAndARefreshOnlyWhatIsImpure) {
  matrix("matrix.network = [false, true]\nbuild.network = '${{ network }}'");
  build();
  EXPECT_EQ(statuses(force()), "built built");
  EXPECT_EQ(statuses(refresh()), "cached built");
  write("project/new.txt", "");
  EXPECT_EQ(statuses(build()), "built built");
}

TEST_F(RunTest, CellsWithEqualInputsShareOneJob) {
  matrix("matrix.gpu = ['T4', 'A10']");
  const RunReport report = build();
  EXPECT_EQ(file_of(report, 0).sha256, file_of(report, 1).sha256);
  EXPECT_THAT(thread_counts(), SizeIs(1));
}

TEST_F(RunTest, PartsFeedTheBuildThatNeedsThem) {
  matrix(R"(
    build = { needs = "lib", command = "gather all", outputs = "all" }
    part.lib = { matrix.n = [1, 2], build = { command = "write lib ${{ n }}", outputs = "lib" } })");
  EXPECT_EQ(read_file(file_of(build()).path), "1\n2\n");
  EXPECT_EQ(build({"part.lib.build.before=equal ${{ n }} 1"}).cells[0].outcome.message,
            "needs lib/2: failed");
}

TEST_F(RunTest, AKillForMemoryHalvesTheThreadsAndIsRemembered) {
  options.executor.threads = 8;
  matrix("build.before = 'hog 2'");
  EXPECT_EQ(statuses(build()), "built");
  EXPECT_THAT(thread_counts(), ElementsAre("8", "4", "2"));
  force();
  EXPECT_THAT(thread_counts(), ElementsAre("2"));
  EXPECT_EQ(build({"build.before=hog 0"}).cells[0].outcome.reason, Reason::oom);
  EXPECT_THAT(thread_counts(), ElementsAre("2", "1", "1"));
}

TEST_F(RunTest, AFailedJobIsTriedAgainAsOftenAsAllowed) {
  for (const std::string step : {"build.before", "test.command"}) {
    const CellRecord cell = build({step + "=echo attempt; false", "run.retries=2"}).cells[0];
    const Strings lines = tokens(log_of(cell));
    EXPECT_EQ(std::count(lines.begin(), lines.end(), "attempt"), 3) << step;
  }
  EXPECT_THAT(observer.warnings, HasSubstr("trying again (2 of 2)"));
}

TEST_F(RunTest, NoCellTakesAnothersTimeout) {
  matrix(
      "matrix.n = ['hurried', 'patient']\noverride = [{ when.n = 'hurried', build.timeout = '1s' "
      "}]");
  for (const char* order : {"matrix.n=['hurried', 'patient']", "matrix.n=['patient', 'hurried']"}) {
    force({order, "build.before=false"});
    std::multiset<bool> has_timeout;
    for (const auto& call : engine->take(JobAction::build))
      has_timeout.insert(call.container.bounds.timeout.has_value());
    EXPECT_THAT(has_timeout, ElementsAre(false, true));
  }
}

TEST_F(RunTest, FailFastStopsAtTheFirstFailureThatIsNotOptional) {
  options.executor.threads = 1;
  matrix(R"(
    matrix.n = ["optional", "good", "bad", "late"]
    run.fail-fast = true
    build.env.N = "${{ n }}"
    override = [
      { when.n = ["optional", "bad"], build.before = "false" },
      { when.n = "optional", cell.optional = true },
      { when.n = "late", build.before = "wait" },
    ])");
  const RunReport report = build();
  EXPECT_EQ(statuses(report), "failed built failed cancelled");
  EXPECT_EQ(report.run.status, Status::failed);
}

TEST_F(RunTest, ATestStartsAsSoonAsItsWheelIsReadyAndACancelKeepsTheWheel) {
  options.executor.threads = 1;
  matrix(
      "matrix.n = ['ready', 'slow']\ntest.command = 'wait'\noverride = [{ when.n = 'slow', "
      "build.before = 'wait' }]");
  auto running = start();
  engine->await_waiting(2);
  EXPECT_TRUE(cancel_run(store->live, store->runs.all().at(0).id));
  const RunReport report = running.get();
  EXPECT_EQ(statuses(report), "cancelled cancelled");
  EXPECT_THAT(store->artifacts.list(report.run.id), SizeIs(1));
}

TEST_F(RunTest, TheLaterRunOfAGroupSupersedesWhateverItsDate) {
  matrix("run.group = 'g'");
  clock.days_ahead = 1;
  auto earlier = start({"build.before=wait"});
  engine->await_waiting(1);
  clock.days_ahead = 0;
  build({"run.group=another"});
  EXPECT_THAT(store->runs.alive_in("g"), SizeIs(1));
  const RunReport later = build();
  EXPECT_EQ(earlier.get().superseded_by, later.run.id);
  EXPECT_EQ(store->runs.all().at(0).id, later.run.id);
}

TEST_F(RunTest, AFailedTestKeepsTheWheelAndCancelsACachedPassEverywhere) {
  options.setup.remotes.cache = path("remote");
  matrix("build.env.SAME = 1\ntest.command = 'broken'");
  EXPECT_EQ(verdict(build()), "passed");
  EXPECT_EQ(verdict(build()), "passed before");
  engine->is_broken = true;
  EXPECT_EQ(verdict(force()), "failed");
  const RunReport again = build();
  EXPECT_EQ(verdict(again), "failed");
  EXPECT_THAT(store->artifacts.list(again.run.id), SizeIs(1));
  move_to_new_store();
  EXPECT_EQ(verdict(build()), "failed");
  engine->is_broken = false;
  EXPECT_EQ(verdict(build()), "passed");
  EXPECT_EQ(verdict(build()), "passed before");
}

}  // namespace
}  // namespace wheelgrid
