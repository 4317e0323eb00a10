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

constexpr const char* device =
    "clang -cc1 -emit-obj -fcuda-is-device -target-cpu gfx90a -target-feature +xnack -o /t/a.o -x "
    "hip a.hip";
constexpr const char* linker = "/bin/lld -flavor gnu -o /t/b.out /t/a.o";
constexpr const char* bundler = "clang-offload-bundler -input=/t/b.out -output=/t/fb";
constexpr const char* host_pass =
    "clang -cc1 -emit-obj -fcuda-include-gpubinary /t/fb -o a.o -x hip a.hip";

TEST(HipPlanTest, EachTargetIsAPassAndALink) {
  const HipPlan plan =
      parse_hip_plan(printed({device, linker, device, linker, bundler, host_pass}), "/s");
  EXPECT_THAT(plan.targets, SizeIs(2));
  EXPECT_EQ(plan.messages, "clang++: warning: argument unused\n");
  EXPECT_EQ(join(plan.targets[1].link, " "),
            "/bin/lld -flavor gnu -o /s/gfx90a+xnack.out /s/gfx90a+xnack.o");
  EXPECT_EQ(plan.bundle.back(), "-output=/s/bundle");
}

TEST(HipPlanTest, OtherStepsAreNotUnderstood) {
  EXPECT_THROW(parse_hip_plan(printed({device, device, host_pass, bundler}), "/s"), NotUnderstood);
  EXPECT_THROW(parse_hip_plan(printed({device, "opt a", bundler, host_pass}), "/s"), NotUnderstood);
  EXPECT_THROW(parse_hip_plan(printed({device, linker, bundler, host_pass, "as a"}), "/s"),
               NotUnderstood);
  EXPECT_THROW(parse_hip_plan("", "/s"), NotUnderstood);
}

}  // namespace
}  // namespace wheelgrid
