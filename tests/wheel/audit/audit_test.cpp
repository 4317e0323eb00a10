#include "wheel/audit/audit.hpp"

#include <optional>

#include "support/fakes.hpp"
#include "support/fixture.hpp"
#include "wheel/audit/manylinux.hpp"

namespace wheelgrid {
namespace {

class AuditTest : public FolderTest {
 protected:
  std::string problems(const WheelFiles& files, const std::string& file = name,
                       const Expectations& expected = {}) {
    std::string text;
    for (const Finding& problem :
         audit(read_wheel(write_zip(path("w"), files), file, {}, path("")), expected).problems)
      text += problem.check + ": " + problem.message + '\n';
    return text;
  }

  std::string problems_with(const std::string& entry, const std::optional<std::string>& bytes) {
    WheelFiles files = sound;
    files.erase(entry);
    if (bytes) files[entry] = *bytes;
    return problems(files);
  }

  static constexpr const char* name = "tiny-1.0-py3-none-any.whl";
  WheelFiles sound = wheel_files(name, {{"a.py", "x"}});
};

TEST_F(AuditTest, AFaultyArchiveIsRefusedByPath) {
  EXPECT_EQ(problems(sound), "");
  EXPECT_THAT(problems_with("a.py", "y"), HasSubstr("record: a.py does not have the hash"));
  EXPECT_THAT(problems_with("b.py", ""), HasSubstr("record: b.py is in the archive, but not in"));
  EXPECT_THAT(problems_with("a.py", std::nullopt),
              HasSubstr("record: a.py is in RECORD, but not in"));
  EXPECT_THAT(problems_with("../a", ""), HasSubstr("../a would be installed outside"));
  EXPECT_THAT(problems_with("tiny-1.0.dist-info/WHEEL", std::nullopt),
              HasSubstr("has no tiny-1.0.dist-info/WHEEL"));
  EXPECT_THAT(problems_with("tiny-1.0.dist-info/WHEEL", "Tag: py2-none-any"),
              HasSubstr("WHEEL has the tags"));
}

TEST_F(AuditTest, ALocalVersionInTheFileNameAloneIsRefused) {
  EXPECT_THAT(problems(sound, "tiny-1.0+cu126-py3-none-any.whl"),
              HasSubstr("METADATA says tiny 1.0, but the file name says tiny 1.0+cu126"));
}

TEST_F(AuditTest, AGpuWheelNeedsGpuCodeUnlessTheCheckIsSkipped) {
  Expectations expected{.accel = parse_accel("cu126"), .gpu_archs = {"8.0"}};
  EXPECT_THAT(problems(sound, name, expected), HasSubstr("no CUDA device code"));
  expected.settings.skip = {"gpu-code"};
  EXPECT_EQ(problems(sound, name, expected), "");
}

TEST_F(AuditTest, LibrariesThatMayStayOutsideAreNamedExactly) {
  const Library library{
      .needed = tokens("librocksdb.so.9 libhiprec.so.9 libtorchaudio.so.9 libcublas_mine.so.9 "
                       "librocblas.so.9 libtorch_cpu.so.9 libcublasLt.so.9 libc.so.6")};
  EXPECT_THAT(missing_libraries(library, {}, external_libraries({})),
              ElementsAre("librocksdb.so.9", "libhiprec.so.9", "libtorchaudio.so.9",
                          "libcublas_mine.so.9"));
  EXPECT_EQ(oldest_policy_for("GLIBC_2.34", "x86_64"), 34);
}

}  // namespace
}  // namespace wheelgrid
