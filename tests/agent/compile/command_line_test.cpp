#include "agent/compile/command_line.hpp"

#include "agent/compile/common_flags.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

CommandLine call_of(const std::string& arguments, Driver driver = Driver::gcc) {
  return {driver, tokens("cc " + arguments)};
}

std::string arguments_of(const CommandLine& line) { return join(line.command(), " ").substr(2); }

TEST(CompilerFlagsTest, AValueIsFoundInEverySpelling) {
  for (const char* call :
       {"-MF a.d", "-MFa.d", "--dependency-output a.d", "--dependency-output=a.d"})
    EXPECT_EQ(call_of(call, Driver::nvcc).value(Flag::Role::depfile), "a.d") << call;
  EXPECT_EQ(call_of("-o a.c -include b.c src/c.c").value(Flag::Role::source), "src/c.c");
  EXPECT_EQ(call_of("-Xptxas -v -optf f -o=a.o", Driver::nvcc).value(Flag::Role::output), "a.o");
  EXPECT_FALSE(call_of("-Xptxas -v", Driver::nvcc).has(Flag::Role::whole_call));
  EXPECT_EQ(arguments_of(call_of("-c -I a -Ib --what -o")), " -c -I a -Ib --what -o");
}

TEST(CompilerFlagsTest, OnlyWhatDecidesTheCodeOutlastsThePreprocessor) {
  EXPECT_EQ(arguments_of(call_of("-c a.c -O2 -Ia -D B -Wp,-DC -MD -MF d -x c -g --param x=1 -o a.o")
                             .after_preprocessor()),
            " -c -O2 -g --param x=1");
  for (const char* flag : {"-fprofile-use", "-gsplit-dwarf", "@more", "-save-temps", "-Xclang -x",
                           "--coverage", "-Wp,-MD,x", "-Wp,-DA,-P", "-include-pch a.pch"})
    EXPECT_TRUE(call_of(flag).has(Flag::Role::whole_call)) << flag;
  EXPECT_TRUE(call_of("-dM").has(Flag::Role::unknown));
}

TEST(CompilerFlagsTest, KnowsACallWithAPassForEachGpu) {
  for (const char* call : {"-c a.hip", "-c -x hip a.cpp", "-c a.cpp --offload-arch=gfx90a"})
    EXPECT_TRUE(call_of(call, Driver::clang).offloads()) << call;
  for (const char* call : {"-c ship.cpp", "-I hip -c a.cpp", "-x c++ -c a.cu"})
    EXPECT_FALSE(call_of(call, Driver::clang).offloads()) << call;
}

class CommonFlagsTest : public FolderTest {
 protected:
  static std::string common(const std::string& arguments, Driver driver = Driver::gcc) {
    CommandLine line = call_of(arguments, driver);
    use_common_flags(line, {"/py", "/shared"});
    return arguments_of(line);
  }
};

TEST_F(CommonFlagsTest, EveryPythonsHeadersHaveOnePath) {
  EXPECT_EQ(common("-I/py -I /py -isystem=/py -isystem /py -I/python", Driver::nvcc),
            " -I/shared -I /shared -isystem=/shared -isystem /shared -I/python");
  write("folders", "-isystem \"/py\" -I/python\n");
  write("more", "-I/py -DA");
  const std::string more = " -optf " + path("more").string();
  EXPECT_EQ(common("--options-file " + path("folders").string() + more, Driver::nvcc),
            " -isystem /shared -I/python" + more);
}

TEST_F(CommonFlagsTest, PythonsFlagsBecomeOneSet) {
  for (const Driver driver : {Driver::gcc, Driver::clang}) {
    EXPECT_EQ(
        common("-Wno-unused-result -Wsign-compare -fwrapv -fdebug-prefix-map=/no/such/a=b", driver),
        common("-fno-strict-overflow", driver));
  }
  for (const char* call :
       {" -fwrapv -fno-wrapv", " -Wsign-compare -Werror", " -fdebug-prefix-map=/usr/a=b", " -t 2"})
    EXPECT_EQ(common(call), call);
  EXPECT_EQ(common("--threads 4 -t2 -c", Driver::nvcc), " -c");
}

TEST_F(CommonFlagsTest, MesonsFolderGoesUnlessSomethingInItCouldBeIncluded) {
  write("m.so.p/a.cu.o", "");
  const std::string option = " -I" + path("m.so.p").string();
  EXPECT_EQ(common(option), "");
  write("m.so.p/made.h", "");
  EXPECT_EQ(common(option), option);
}

}  // namespace
}  // namespace wheelgrid
