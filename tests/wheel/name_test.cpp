#include "wheel/name.hpp"

#include <gtest/gtest.h>

namespace wheelgrid {
namespace {

WheelName tagged(const std::string& tags) {
  return parse_wheel_name("a-1-" + tags + ".whl").value();
}

TEST(WheelNameTest, ABuildTagStartsWithADigit) {
  EXPECT_EQ(tagged("2b-py3-none-any").build, "2b");
  EXPECT_FALSE(parse_wheel_name("a-b-1-py3-none-any-x.whl"));
  EXPECT_FALSE(parse_wheel_name("a-1-b-py3-none-any.whl"));
}

TEST(WheelNameTest, KnowsWhereAWheelInstalls) {
  EXPECT_TRUE(tagged("py2.py3-none-any").installs_on(PythonVersion{12}));
  EXPECT_TRUE(tagged("cp39-abi3-any").installs_on(PythonVersion{12}));
  EXPECT_FALSE(tagged("cp313-abi3-any").installs_on(PythonVersion{12}));
  EXPECT_FALSE(tagged("cp313-cp313-any").installs_on(PythonVersion{13, true}));
  EXPECT_TRUE(tagged("py3-none-manylinux_2_28_aarch64").installs_on(Arch::aarch64));
  EXPECT_FALSE(tagged("py3-none-linux_x86_64").installs_on(Arch::aarch64));
  EXPECT_FALSE(tagged("py3-none-macosx_11_0_x86_64").installs_on(Arch::x86_64));
}

}  // namespace
}  // namespace wheelgrid
