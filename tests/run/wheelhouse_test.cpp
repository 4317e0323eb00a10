#include <set>

#include "base/sha256.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class WheelhouseTest : public ProjectTest {
 protected:
  WheelhouseTest() { matrix("matrix.n = ['a', 'b']\nbuild.env.N = '${{ n }}'"); }

  std::set<std::string> names_in(const char* folder) {
    std::set<std::string> names;
    for (const fs::path& file : entries_of(path(folder))) names.insert(file.filename());
    return names;
  }

  const std::string second = "build.env.WHEEL_NAME=tiny-2.0-py3-none-any.whl";
};

TEST_F(WheelhouseTest, ItKeepsNoStaleWheelAndLosesNoOtherFile) {
  const Artifact first = file_of(build());
  EXPECT_EQ(read_file(path("out/a/SHA256SUMS")), first.sha256 + "  " + first.file + '\n');
  write("out/a/mine.txt", "");
  build({"a", second});
  EXPECT_THAT(names_in("out/a"),
              ElementsAre("SHA256SUMS", "mine.txt", "tiny-2.0-py3-none-any.whl"));
  build({"a", "build.before=false"});
  EXPECT_THAT(names_in("out/a"), ElementsAre("mine.txt"));
  EXPECT_TRUE(fs::exists(first.path));
}

TEST_F(WheelhouseTest, AUsersOwnSumsDeleteNothing) {
  const std::string sums = sha256("mine") + "  mine.whl\n";
  write("out/a/mine.whl", "mine");
  write("out/a/SHA256SUMS", sums);
  build();
  build({second});
  EXPECT_THAT(names_in("out/a"),
              ElementsAre("SHA256SUMS", "mine.whl", "tiny-2.0-py3-none-any.whl"));
  EXPECT_EQ(read_file(path("out/a/SHA256SUMS")), sums);
  EXPECT_THAT(observer.warnings, HasSubstr("a/SHA256SUMS is not wheelgrid's"));
}

TEST_F(WheelhouseTest, AWheelThatItsUserHasChangedIsNeitherReplacedNorRemoved) {
  const fs::path wheel = "out/a/" + file_of(build()).file;
  write(wheel, "changed");
  const RunReport report = build();
  EXPECT_EQ(statuses(report), "failed cached");
  EXPECT_EQ(report.cells[0].outcome.reason, Reason::output);
  build({second});
  EXPECT_EQ(read_file(path(wheel)), "changed");
}

}  // namespace
}  // namespace wheelgrid
