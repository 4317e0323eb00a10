#include "matrix/schedule/graph.hpp"

#include <map>

#include "matrix/schedule/retries.hpp"
#include "support/matrix_fixture.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

using GraphTest = MatrixFixture;

TEST_F(GraphTest, CellsShareJobsAsFarAsTheirSettingsAgree) {
  const Plan plan = make_plan(load(R"(
    matrix = { local = ["a", "b"], word = ["x", "y"] }
    release.local = "${{ local }}"
    test.command = "${{ word }}")"));
  std::map<Step, int> counts;
  for (const Job& job : Graph(plan).jobs) ++counts[job.step];
  EXPECT_EQ(counts, (std::map<Step, int>{{Step::build, 1}, {Step::finish, 2}, {Step::test, 4}}));
}

TEST_F(GraphTest, OneFailureIsToldOnceWithAllTheCellsThatItHoldsUp) {
  const Plan plan = make_plan(load("matrix.n = [1, 2]\nrelease.local = '${{ n }}'"));
  Graph graph(plan);
  EXPECT_THAT(graph.conclude(0, {Status::failed, Reason::build}), IsEmpty());
  for (const std::size_t finish : {1U, 2U})
    EXPECT_THAT(graph.conclude(finish, {Status::skipped}), SizeIs(1));
  ASSERT_THAT(graph.failures, SizeIs(1));
  EXPECT_THAT(graph.failures.at(0).cells, ElementsAre("1", "2"));
  EXPECT_EQ(graph.status(), Status::failed);
}

TEST(RetriesTest, KillsForMemoryHalveTheThreadsAndThenEnd) {
  MemoryShare share{8, gibibyte};
  Strings steps;
  while (const auto next = tighten({}, share, 16 * gibibyte)) {
    share = *next;
    steps.push_back(std::to_string(share.threads) + 'x' +
                    std::to_string(share.per_thread / gibibyte));
  }
  EXPECT_THAT(steps, ElementsAre("4x2", "2x4", "1x8", "1x16"));
  EXPECT_EQ(tighten({1, gibibyte}, {8, gibibyte}, 16 * gibibyte)->threads, 1)
      << "a sibling knew better";
}

TEST(RetriesTest, AFullDiskIsNotTriedAgainAndATestGetsNoMoreMemory) {
  EXPECT_TRUE(may_retry({Status::failed, Reason::build}, 0, 1));
  EXPECT_FALSE(may_retry({Status::failed, Reason::build}, 1, 1));
  EXPECT_FALSE(may_retry({Status::failed, Reason::disk_full}, 0, 1));
  EXPECT_FALSE(wants_more_memory(Step::test, {Status::failed, Reason::oom}));
}

}  // namespace
}  // namespace wheelgrid
