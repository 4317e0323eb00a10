#include <fcntl.h>
#include <unistd.h>

#include <stop_token>

#include "base/sha256.hpp"
#include "support/fixture.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

using namespace std::chrono_literals;

TEST(Sha256Test, MatchesTheStandardsExample) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(UnitsTest, ACapitalMAloneMayMeanMonths) {
  for (const char* text : {"6M", "6 M", "1.5M", "1M2d"}) EXPECT_TRUE(may_mean_months(text)) << text;
  for (const char* text : {"6m", "6MIN", "1H30M", "180d"})
    EXPECT_FALSE(may_mean_months(text)) << text;
}

TEST(UnitsTest, QuantitiesNeedAUnit) {
  EXPECT_EQ(parse_size("4GiB"), 4 * gibibyte);
  EXPECT_EQ(parse_size("1.5 MB"), 1'500'000U);
  EXPECT_EQ(parse_duration("1h30m"), 5400s);
  for (const char* text : {"4", "", "GiB", "-1g", "0s", "nang"}) {
    EXPECT_FALSE(parse_size(text) || parse_duration(text)) << text;
  }
  EXPECT_TRUE(is_date("2028-02-29"));
  EXPECT_FALSE(is_date("2026-02-29"));
}

TEST(ProcessTest, TellsASignalFromAnExitCode) {
  EXPECT_EQ(run_process({.argv = {"sh", "-c", "exit 9"}}).exit_code, 9);
  EXPECT_EQ(run_process({.argv = {"sh", "-c", "kill -9 $$"}}).exit_code, 137);
}

TEST(ProcessTest, PassesOnNoDescriptor) {
  const int open = ::fcntl(STDERR_FILENO, F_DUPFD, 50);
  EXPECT_FALSE(run_process({.argv = {"test", "-e", "/proc/self/fd/" + std::to_string(open)}}).ok());
  ::close(open);
}

TEST(ProcessTest, FeedsAndDrainsMoreThanAPipeHolds) {
  const std::string text(1U << 20U, 'x');
  EXPECT_EQ(run_process({.argv = {"cat"}, .input = text}).output, text);
  EXPECT_TRUE(run_process({.argv = {"true"}, .input = text}).ok());
}

TEST(ProcessTest, EndsOnATimeoutOrAStopRequest) {
  EXPECT_TRUE(run_process({.argv = {"sleep", "1000"}, .timeout = 1s}).timed_out);
  const std::stop_source source;
  const Command command{.argv = {"sh", "-c", "echo up; sleep 1000"},
                        .on_output = [&](std::string_view) { source.request_stop(); }};
  EXPECT_THROW(run_process(command, source.get_token()), Cancelled);
}

}  // namespace
}  // namespace wheelgrid
