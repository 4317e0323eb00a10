#include "agent/compile/preprocessed.hpp"

#include "agent/compile/dry_run.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

std::string rendered(const std::string& text, bool hides_python = true) {
  return Preprocessed("# 0 \"a.c\"\n" + text, {"/py", {"/usr"}})
      .render({.pythons_headers = hides_python});
}

TEST(PreprocessedTest, MarkersNameTheFiles) {
  const Preprocessed source(
      "# 0 \"a.c\"\n# 1 \"/b \\\"\\303\\251.h\" 1 3\n# 7 \"renamed.y\"\n# 1 \"/c.h\" 1\n", {"/py"});
  Strings files;
  for (const auto& inclusion : source.inclusions()) files.push_back(inclusion.file);
  EXPECT_THAT(files, ElementsAre("a.c", "/b \"é.h", "/c.h"));
  EXPECT_TRUE(source.has_relative_names());
  EXPECT_THROW(Preprocessed("int a;\n", {}), NotUnderstood);
}

TEST(PreprocessedTest, PythonsHeadersLeaveNoTraceButWhatTheyInclude) {
  const std::string libc = "# 1 \"/usr/stdio.h\" 1 3\nint puts();\n";
  const std::string own = "# 2 \"a.c\" 2\n\nint own;\n";
  const std::string older =
      "# 1 \"a.c\"\n# 1 \"/py/Python.h\" 1\nint old;\n" + libc + "# 3 \"/py/Python.h\" 2\n" + own;
  const std::string newer = "# 1 \"a.c\"\n# 1 \"/py/Python.h\" 1\n\n\n# 1 \"/py/port.h\" 1\n" +
                            libc + "# 2 \"/py/port.h\" 2\nint newer;\n# 9 \"/py/Python.h\" 2\n" +
                            own;
  EXPECT_EQ(rendered(older), rendered(newer));
  EXPECT_EQ(
      rendered(older),
      "# 1 \"a.c\"\n# 1 \"a.c\"\n# 1 \"/usr/stdio.h\" 1 3\n# 1 \"/usr/stdio.h\" 3\nint puts();\n"
      "# 2 \"a.c\" 2\n# 3 \"a.c\"\nint own;\n");
  EXPECT_THAT(rendered(newer, false), HasSubstr("int newer;"));
}

TEST(PreprocessedTest, ARawStringIsNeverTouched) {
  const std::string code =
      "auto a = R\"x(\n\n# 1 \"/py/Python.h\" 1\n)\"\n)x\", b = \"R\\\"(\";\nint c;\n";
  EXPECT_EQ(rendered("# 1 \"a.c\"\n" + code), "# 1 \"a.c\"\n" + code);
}

}  // namespace
}  // namespace wheelgrid
