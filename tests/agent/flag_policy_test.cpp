#include "agent/flag_policy.hpp"

#include "agent/pretend.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

/// The arguments that remain, and after a bar the targets that were dropped.
std::string enforced(const std::string& call, const std::string& declared) {
  const Policed policed =
      apply_policy(tokens(call), !declared.starts_with("gfx"), {tokens(declared), true});
  return replace_all(join(policed.arguments, " "), "--generate-code=", "") + " | " +
         join(policed.dropped, " ");
}

TEST(FlagPolicy, DropsWhatIsNotDeclaredInEverySpelling) {
  for (const char* call :
       {"-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -c a.cu",
        "-c -gencode=arch=compute_90,code=sm_90 a.cu --generate-code=arch=compute_80,code=[sm_80]",
        "-arch=compute_80 -code=sm_80,sm_90 -c a.cu",
        "--gpu-architecture compute_80 --gpu-code sm_90,sm_80 -c a.cu"})
    EXPECT_EQ(enforced(call, "sm_80"), "arch=compute_80,code=sm_80 -c a.cu | sm_90") << call;
  EXPECT_EQ(enforced("-arch=sm_80", "sm_80"), "arch=compute_80,code=sm_80 | compute_80");
  EXPECT_EQ(enforced("--offload-arch=gfx906,gfx90a:xnack- a.hip", "gfx90a"),
            "--offload-arch=gfx90a:xnack- a.hip | gfx906");
}

TEST(FlagPolicy, NeverAddsATargetAndLeavesNoCallWithNone) {
  EXPECT_EQ(enforced("-gencode=arch=compute_80,code=sm_80", "sm_80 sm_90"),
            "-gencode=arch=compute_80,code=sm_80 | ");
  EXPECT_EQ(enforced("-arch=compute_70 -code=sm_70,sm_75", "sm_80"),
            "arch=compute_70,code=sm_70 | sm_75");
  EXPECT_EQ(enforced("-c a.cu", "sm_80"), "-c a.cu | ");
}

TEST(FlagPolicy, NativeMeansTheDeclaredOnes) {
  for (const char* call : {"-arch=native", "-arch all-major"})
    EXPECT_EQ(enforced(call, "sm_80 compute_90"),
              "arch=compute_80,code=sm_80 arch=compute_90,code=compute_90 | ");
  EXPECT_EQ(enforced("--offload-arch=native", "gfx90a gfx942"),
            "--offload-arch=gfx90a --offload-arch=gfx942 | ");
  EXPECT_THAT(apply_policy({"-arch=native"}, true, {{"sm_80"}}).arguments,
              ElementsAre("-arch=native"));
}

TEST(FlagPolicy, RaisesTheStandardOnlyAgainstTorchsHeaders) {
  const auto raised = [](const char* call) {
    return apply_policy(tokens(call), false, {.cxx_standard = 17}).arguments.at(0);
  };
  EXPECT_EQ(raised("-std=c++14 -I/lib/torch/include"), "-std=c++17");
  EXPECT_EQ(raised("-std=gnu++20 -I/lib/torch/include"), "-std=gnu++20");
  EXPECT_EQ(raised("-std=c++14 -I/lib/other/include"), "-std=c++14");
}

TEST(PretendedCards, NvidiaSmiAnswersTheUsualQuestions) {
  const auto answer = [](const char* call) {
    return nvidia_smi_output({"8.0", "9.0"}, "12.6", tokens(call));
  };
  EXPECT_EQ(answer("--query-gpu=compute_cap --format=csv"), "compute_cap\n8.0\n9.0\n");
  EXPECT_EQ(answer("-i 1 --query-gpu=index,compute_cap --format=csv,noheader"), "1, 9.0\n");
  EXPECT_THAT(tokens(answer("-L"), "\n"), SizeIs(2));
  EXPECT_THAT(answer(""), HasSubstr("CUDA Version: 12.6"));
}

}  // namespace
}  // namespace wheelgrid
