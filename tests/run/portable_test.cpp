#include "support/project.hpp"

namespace wheelgrid {
namespace {

class PortableTest : public ProjectTest {
 protected:
  void wheel_named(const std::string& tags, const std::string& more = {}) {
    matrix(
        "matrix.python = ['3.13t', '3.13', '3.12', '3.11']\ntest.command = 'true'\n"
        "build.env.WHEEL_NAME = 'tiny-1.0-" +
        tags + "-any.whl'\n" + more);
  }

  /// The Pythons of the jobs since the last time, in order.
  std::string pythons_of(JobAction action) {
    Strings pythons;
    for (const auto& call : engine->take(action)) pythons.push_back(call.order.promise.python);
    std::sort(pythons.begin(), pythons.end());
    return join(pythons, " ");
  }
};

TEST_F(PortableTest, AWheelForNoPythonIsBuiltWithTheOldestAndTestedOnAll) {
  wheel_named("py3-none");
  const RunReport report = build();
  EXPECT_EQ(statuses(report), "built built built built");
  EXPECT_EQ(file_of(report, 0).sha256, file_of(report, 3).sha256);
  EXPECT_EQ(pythons_of(JobAction::build), "3.11");
  EXPECT_EQ(statuses(build()), "cached cached cached cached");
  EXPECT_THAT(changes(), IsEmpty());
  write("project/new.txt", "");
  EXPECT_THAT(changes(), ElementsAre("file new.txt"));
}

TEST_F(PortableTest, EveryPythonTestsTheOneWheel) {
  wheel_named("py3-none");
  build();
  EXPECT_EQ(pythons_of(JobAction::test), "3.11 3.12 3.13 3.13t");
}

TEST_F(PortableTest, APythonThatCannotInstallItBuildsItsOwn) {
  wheel_named("cp311-abi3");
  build();
  EXPECT_EQ(pythons_of(JobAction::build), "3.11 3.13t");
  wheel_named("py3-none", "build.env.WHEEL_HEADERS = 'Requires-Python: <3.13'");
  build();
  EXPECT_EQ(pythons_of(JobAction::build), "3.11 3.13 3.13t");
  wheel_named("cp311-cp311");
  build();
  EXPECT_EQ(pythons_of(JobAction::build), "3.11 3.12 3.13 3.13t");
}

TEST_F(PortableTest, ARecipeThatNamesThePythonIsBuiltForEach) {
  wheel_named("py3-none", "build.env.FOR = '${{ python }}'");
  build();
  EXPECT_EQ(pythons_of(JobAction::build), "3.11 3.12 3.13 3.13t");
}

TEST_F(PortableTest, AFailureOfTheOldestHoldsUpNoOther) {
  wheel_named("py3-none", "build.before = 'broken'");
  engine->is_broken = true;
  EXPECT_EQ(statuses(build()), "failed failed failed failed");
  EXPECT_EQ(pythons_of(JobAction::build), "3.11 3.12 3.13 3.13t");
}

TEST_F(PortableTest, ARebuildOfOneCellReplacesTheWheelOfAll) {
  wheel_named("py3-none");
  const RunReport first = build();
  engine->take(JobAction::build);
  const RunReport again = rebuild(first.run.id, {"3.12"});
  EXPECT_EQ(statuses(again), "built built built built");
  EXPECT_EQ(pythons_of(JobAction::build), "3.11");
  EXPECT_NE(file_of(again).sha256, file_of(first).sha256);
  EXPECT_EQ(file_of(again).sha256, file_of(again, 3).sha256);
}

}  // namespace
}  // namespace wheelgrid
