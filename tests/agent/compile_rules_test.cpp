#include "agent/compile_rules.hpp"

#include "agent/compile/preprocessed.hpp"
#include "agent/launcher.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class CompileRulesTest : public FolderTest {
 protected:
  static CompileCall classify(const std::string& line, const char* folder = "/wheelgrid/src") {
    return classify_call(tokens(line), folder);
  }

  std::string rewritten(const std::string& line, bool is_nvcc = false) {
    return join(rewrite_arguments(tokens(line), is_nvcc, {"/py", "/shared"}, path("")).arguments,
                " ");
  }
};

TEST_F(CompileRulesTest, OnlyACompileWhoseHeadersCanBeListedIsCached) {
  for (const char* line : {"-c a.c", "-dc a.cu", "--compile a.cu", "-c a.c -MMD -MF a.d"})
    EXPECT_TRUE(classify(line).is_cached()) << line;
  for (const char* line : {"a.o -shared", "--version", "-c a.c -MD", "-c a.c -M",
                           "-c a.c -MD -MFa.d", "-c a.c -Wp,-MD,a.d", "-c a.cu -Xcompiler,-MD",
                           "-c a.cu -Xcompiler=-MMD", "-c a.cu --dependency-output=a.d",
                           "-c a.cu --generate-nonsystem-dependencies-with-compile"})
    EXPECT_FALSE(classify(line).is_cached()) << line;
  EXPECT_EQ(
      classify("-c a.cu --generate-dependencies-with-compile --dependency-output a.d").depfile,
      "a.d");
}

TEST_F(CompileRulesTest, ACompileThatCannotBeCachedSaysWhy) {
  EXPECT_EQ(classify("src/a.cu -shared -o a.so").refusal, "it compiles and links in one call");
  EXPECT_EQ(classify("src/a.cu -shared -o a.so").source, "a.cu");
  EXPECT_EQ(classify("-c a.c -Wp,-MD,a.d").refusal, "it has -Wp,-MD,a.d");
  EXPECT_EQ(classify("a.o -shared").source, "");
  EXPECT_FALSE(classify("-E a.c").is_counted);
}

TEST_F(CompileRulesTest, AHipFileIsNamedByWhatDecidesItsCode) {
  const auto id = [](const std::string& line) {
    return with_stable_unit_id(tokens(line), "/src").back();
  };
  EXPECT_THAT(id("-c a.hip"), testing::StartsWith("-cuid="));
  EXPECT_EQ(id("-c a.hip -o 311.o -MF x"), id("-c a.hip -o 312.o -MF y"));
  EXPECT_EQ(id("-c a.hip --offload-arch=gfx90a"), id("-c a.hip --offload-arch=gfx942"));
  EXPECT_NE(id("-c a.hip -DA"), id("-c a.hip -DB"));
  EXPECT_EQ(id("-c a.hip -cuid=mine"), "-cuid=mine");
  EXPECT_EQ(id("-c a.cpp"), "a.cpp");
}

TEST_F(CompileRulesTest, AResponseFileMayHideWhatMatters) {
  write("plain", "-O2 -Iinclude");
  write("depends", "-O2 -MD");
  write("offloads", "--offload-arch=gfx942");
  EXPECT_TRUE(classify("-c a.c @" + path("plain").string()).is_cached());
  EXPECT_FALSE(classify("-c a.c @" + path("depends").string()).is_cached());
  EXPECT_FALSE(classify("-c a.c @" + path("offloads").string()).is_cached());
}

TEST_F(CompileRulesTest, ProbesAreLeftAloneButForCMakesSlowOne) {
  EXPECT_FALSE(classify("-c a.c", "/b/CMakeFiles/CMakeScratch/TryCompile-x").is_cached());
  EXPECT_FALSE(classify("-c a.c", "/b/meson-private/tmp1").is_cached());
  const CompileCall slow = classify("-c /m/CMakeCUDACompilerABI.cu", "/b/CMakeScratch/x");
  EXPECT_TRUE(slow.is_cached());
  EXPECT_FALSE(slow.is_counted);
}

TEST_F(CompileRulesTest, KnowsACompileWithAPassForEachGpu) {
  for (const char* line : {"-c a.hip", "-c -x hip a.cpp", "-c a.cpp --offload-arch=gfx90a"})
    EXPECT_TRUE(classify(line).offloads) << line;
  EXPECT_FALSE(classify("-c ship.cpp").offloads);
}

TEST_F(CompileRulesTest, EveryPythonsHeadersHaveOnePath) {
  EXPECT_EQ(rewritten("-I/py -I /py -isystem/py -isystem=/py -isystem /py -I/python"),
            "-I/shared -I /shared -isystem/shared -isystem=/shared -isystem /shared -I/python");
  write("flags.rsp", "-isystem \"/py\" -I/python -I/py");
  const Strings words = tokens(rewritten("--options-file " + path("flags.rsp").string(), true));
  EXPECT_EQ(read_file(words.at(1)), "-isystem \"/shared\" -I/python -I/shared\n");
}

TEST_F(CompileRulesTest, SystemHeadersAreListedAndThreadsCanBeIgnored) {
  EXPECT_EQ(rewritten("-MMD --threads 4 -t 2", true), "-MD --threads=4 --threads=2");
  EXPECT_EQ(rewritten("-t 2"), "-t 2");
}

TEST_F(CompileRulesTest, MesonsFolderGoesUnlessSomethingInItCouldBeIncluded) {
  write("m.so.p/a.cu.o", "");
  const std::string option = "-I" + path("m.so.p").string();
  EXPECT_EQ(rewritten(option), "");
  write("m.so.p/made.h", "");
  EXPECT_EQ(rewritten(option), option);
}

TEST_F(CompileRulesTest, ANewHeaderOrPackageChangesWhatAFolderAnswers) {
  write("include/a.h", "");
  const std::string before = describe_include_folder(path("include"), "/job");
  write("include/notes.txt", "");
  EXPECT_EQ(describe_include_folder(path("include"), "/job"), before);
  write("include/b.cuh", "");
  EXPECT_NE(describe_include_folder(path("include"), "/job"), before);

  write("requirements/torch-2.6.0.dist-info/RECORD", "");
  EXPECT_THAT(describe_include_folder(path("requirements/torch/include"), "/job"),
              HasSubstr("2.6.0"));
  EXPECT_EQ(describe_include_folder("/usr/include", "/job"), "");
  EXPECT_TRUE(may_be_header("vector") && may_be_header("a.hxx") && !may_be_header("a.py"));
}

TEST_F(CompileRulesTest, TheHeadersOfEveryPassJoinTheFirstRule) {
  EXPECT_EQ(
      with_all_headers("a.o: a.hip \\\n  host.h\n\nhost.h:\n", ".. my $gpu#.h\n./b.h\n./b.h\n"),
      "a.o: a.hip \\\n  host.h \\\n ./b.h \\\n my\\ $$gpu\\#.h\n");
}

TEST_F(CompileRulesTest, AProjectCannotLoosenCcachesSettings) {
  const Variables env = ccache_variables({{"CCACHE_SLOPPINESS", "all"},
                                          {"CCACHE_DEPEND", "0"},
                                          {"WHEELGRID_CCACHE_REMOTE", "file:///r"}},
                                         "nvcc", {"ccache", "/objects"}, "/job", "/scratch");
  EXPECT_EQ(env.at("CCACHE_SLOPPINESS"), "include_file_ctime");
  EXPECT_EQ(env.at("CCACHE_DEPEND"), "1");
  EXPECT_EQ(env.at("CCACHE_REMOTE_STORAGE"), "file:///r");
}

}  // namespace
}  // namespace wheelgrid
