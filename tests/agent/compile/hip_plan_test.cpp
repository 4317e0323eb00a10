#include "agent/compile/hip_plan.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

std::string printed(const Strings& commands) {
  std::string text = "clang version 19.1.7\nclang++: warning: argument unused\n";
  for (const std::string& command : commands)
    text += " \"" + join(tokens(command), "\" \"") + "\"\n";
  return text;
}

constexpr const char* device = "clang -cc1 -emit-obj -fcuda-is-device -o /t/a.o -x hip a.hip";
constexpr const char* linker = "/bin/lld -flavor gnu -o /t/a.out /t/a.o";
constexpr const char* bundler = "clang-offload-bundler -input=/t/a.out -output=/t/fb";
constexpr const char* host_pass =
    "clang -cc1 -emit-obj -fcuda-include-gpubinary /t/fb -o a.o -x hip a.hip";

TEST(HipPlanTest, EachTargetIsAPassAndALink) {
  const HipPlan plan =
      parse_hip_plan(printed({device, linker, device, linker, bundler, host_pass}));
  EXPECT_THAT(plan.targets, SizeIs(2));
  EXPECT_EQ(plan.messages, "clang++: warning: argument unused\n");
  EXPECT_EQ(join(as_preprocessor(plan.targets[1].compile, "a.i"), " "),
            "clang -cc1 -fcuda-is-device -x hip a.hip -E -w -o a.i");
}

TEST(HipPlanTest, OtherStepsAreNotUnderstood) {
  EXPECT_THROW(parse_hip_plan(printed({device, device, host_pass, bundler})), NotUnderstood);
  EXPECT_THROW(parse_hip_plan(printed({device, "opt a", bundler, host_pass})), NotUnderstood);
  EXPECT_THROW(parse_hip_plan(printed({device, linker, bundler, host_pass, "as a"})),
               NotUnderstood);
  EXPECT_THROW(parse_hip_plan(""), NotUnderstood);
}

TEST(HipPlanTest, OnlyFlagsWithNoFilesOfTheirOwnAreUnderstood) {
  const std::string usual =
      "-x hip --offload-arch=gfx90a -mllvm -amdgpu-early-inline-all=true -O3 "
      "-fno-gpu-rdc -Iinclude -c a.hip -o a.o ";
  EXPECT_FALSE(read_hip_flags(tokens(usual)).records_source);
  EXPECT_TRUE(read_hip_flags(tokens(usual + "-g")).records_source);
  for (const char* flag : {"-ftime-trace", "-Xclang -load", "-mllvm -print-after-all", "@more"})
    EXPECT_THROW(read_hip_flags(tokens(usual + flag)), NotUnderstood) << flag;
}

}  // namespace
}  // namespace wheelgrid
