#include "agent/jobserver.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

std::string rest_of(const std::string& line, const std::string& share, bool is_ninja = false) {
  return join(without_job_count(tokens(line), share, is_ninja).value_or(Strings{"its own"}), " ");
}

TEST(JobServerTest, ACountThatRepeatsTheShareOrBoundsNothingGivesWay) {
  for (const char* line : {"-j4 all", "-j 4 all", "all --jobs=4", "--jobs 4 all", "-j all"})
    EXPECT_EQ(rest_of(line, "4"), "all") << line;
  EXPECT_EQ(rest_of("all", "4", true), "all");
  EXPECT_EQ(rest_of("-j1 all", "1", true), "all");
}

TEST(JobServerTest, AProjectKeepsItsOwnCountAndASerialMakeStaysSerial) {
  EXPECT_EQ(rest_of("-j2", "4"), "its own");
  EXPECT_EQ(rest_of("-j4 -j1", "4", true), "its own");
  EXPECT_EQ(rest_of("all", "4"), "its own");
  EXPECT_EQ(rest_of("-j1", "1"), "its own");
}

}  // namespace
}  // namespace wheelgrid
