
#include "support/fixture.hpp"
#include "util/process.hpp"

namespace wheelgrid {
namespace {

using namespace std::chrono_literals;
using FilesTest = FolderTest;

TEST(TextTest, QuotedWordsReachAShellUnchanged) {
  for (const std::string word : {"", "a b", "it's", "$(echo x) `y` \\ \" *", "-n\nx", "é"}) {
    EXPECT_EQ(run_process({.argv = {"sh", "-c", "printf %s " + shell_quote(word)}}).output, word);
  }
}

TEST(TextTest, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("\x1b[31mred\x1b[0m \x1b]0;title\a é\t\xff\xc2\x9b"), "red  é ???");
}

TEST(TextTest, PathGlobsKeepToFolders) {
  EXPECT_TRUE(path_glob_matches("src", "src/a/b.cu"));
  EXPECT_TRUE(path_glob_matches("**/*.cu", "a.cu"));
  EXPECT_TRUE(path_glob_matches("src/**/*.cu", "src/a/b.cu"));
  EXPECT_FALSE(path_glob_matches("*.cu", "src/a.cu"));
  EXPECT_FALSE(path_glob_matches("src", "src2/a"));
}

TEST_F(FilesTest, AFileThatIsNotCommittedLeavesNothing) {
  PendingFile(path("")).write("half");
  EXPECT_TRUE(fs::is_empty(path("")));
}

TEST_F(FilesTest, ALockExcludesOthersUntilItGoes) {
  auto first = FileLock::try_acquire(path("lock"));
  EXPECT_FALSE(FileLock::try_acquire(path("lock")));
  first.reset();
  EXPECT_TRUE(FileLock::try_acquire(path("lock")));
}

}  // namespace
}  // namespace wheelgrid
