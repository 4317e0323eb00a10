#include "support/project.hpp"

namespace wheelgrid {
namespace {

class StepsTest : public ProjectTest {
 protected:
  std::string failure_of(const Strings& words) {
    const Outcome outcome = build(words).cells.at(0).outcome;
    return name(outcome.reason) + ": " + outcome.message;
  }

  std::size_t builds() { return engine->take(JobAction::build).size(); }
};

TEST_F(StepsTest, AWrongResultIsNotRegistered) {
  EXPECT_THAT(failure_of({"build.command=true"}), HasSubstr("build: the build left no wheel"));
  EXPECT_THAT(failure_of({"build.outputs=*.txt"}),
              HasSubstr("build: nothing in $WHEELGRID_OUT matches"));
  EXPECT_THAT(failure_of({"build.command=write a-1-py3-none-any.whl junk"}),
              HasSubstr("not a ZIP"));
  EXPECT_THAT(failure_of({"build.env.WHEEL_NAME=a-1-cp38-cp38-any.whl"}),
              HasSubstr("not for Python"));
  EXPECT_THAT(failure_of({"build.before=wait", "build.timeout=1m"}),
              HasSubstr("timeout: still running after 1m"));
  EXPECT_THAT(store->artifacts.list(), IsEmpty());
}

TEST_F(StepsTest, AWheelThatFailsItsAuditIsKeptAndNotBuiltAgain) {
  const std::string said = failure_of({"build.accel=cu126"});
  EXPECT_THAT(said, HasSubstr("no CUDA device code"));
  EXPECT_TRUE(fs::exists(said.substr(said.find("it is kept at ") + 14)));
  EXPECT_EQ(statuses(build({"build.accel=cu126", "audit.skip=gpu-code"})), "cached");
}

TEST_F(StepsTest, ANewDateOrVersionStampsAgainAndCompilesNothing) {
  matrix("release.channel = 'nightly'");
  night(24);
  request.date = "2026-12-25";
  EXPECT_EQ(file_of(build()).file, "tiny-1.0.dev20261225-py3-none-any.whl");
  EXPECT_EQ(
      file_of(build({"release.version=${{ project.version | parts(1) }}.5", "release.local=x"}))
          .file,
      "tiny-1.5+x-py3-none-any.whl");
  EXPECT_EQ(builds(), 1U);
}

TEST_F(StepsTest, ARepairHasAKeyOfItsOwnAndIsCachedLikeAnyJob) {
  matrix("build.repair = 'echo repairing; wheel'");
  const RunReport first = build();
  const auto calls = engine->take(JobAction::build);
  ASSERT_THAT(calls, SizeIs(2));
  EXPECT_THAT(calls[1].order.variables.at("WHEELGRID_WHEEL"),
              testing::EndsWith("/tiny-1.0-py3-none-any.whl"));
  EXPECT_THAT(log_of(first.cells[0]), HasSubstr("repairing"));

  EXPECT_THAT(log_of(build({"release.local=x"}).cells[0]),
              HasSubstr("was repaired in run " + first.run.id));
  EXPECT_EQ(builds(), 0U);
  EXPECT_NE(file_of(force()).sha256, file_of(first).sha256);
  EXPECT_THAT(failure_of({"build.repair=false; true"}), HasSubstr("audit: repair failed"));
  gc();
  EXPECT_TRUE(is_sound());
}

TEST_F(StepsTest, ARefreshRepeatsTheRepairOfAnImpureBuildEvenOfTheSameBytes) {
  matrix("build = { repair = 'wheel', network = true, env.SAME = 1 }");
  build();
  EXPECT_EQ(builds(), 2U);
  build();
  EXPECT_EQ(builds(), 0U);
  refresh();
  EXPECT_EQ(builds(), 2U);
}

TEST_F(StepsTest, SeveralWheelsAreTestedTogetherAndAFailedPartSkipsOnlyTheTest) {
  matrix(R"(
    test = { needs = "framework", command = "true" }
    part.framework.build.env.WHEEL_NAME = "framework-1-py3-none-any.whl")");
  EXPECT_EQ(build().cells[0].test_status, Status::passed);
  EXPECT_THAT(engine->take(JobAction::test).at(0).order.wheels, SizeIs(2));
  const CellRecord cell = build({"part.framework.build.before=false"}).cells[0];
  EXPECT_EQ(name(cell.build_status) + ' ' + name(cell.test_status), "cached skipped");
}

}  // namespace
}  // namespace wheelgrid
