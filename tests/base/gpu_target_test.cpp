#include "base/gpu_target.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

TEST(GpuTargetTest, ADeclaredTargetIsACardThatMustRun) {
  for (const char* row : {"sm_90 sm_90a native",
                          "sm_86 sm_80 native",
                          "sm_80 sm_86 no",
                          "sm_90 compute_80 jit",
                          "sm_90a sm_90 no",
                          "sm_90a compute_90a no",
                          "sm_90a sm_90a native",
                          "sm_100 sm_100f native",
                          "sm_121 sm_120f native",
                          "sm_121 sm_120a no",
                          "sm_101 sm_100f no",
                          "sm_120f sm_120 no",
                          "sm_121f sm_120f native",
                          "sm_120 compute_100f no",
                          "compute_90 compute_80 native",
                          "compute_90 sm_90 no",
                          "compute_90 compute_90a no",
                          "compute_80 compute_90 no",
                          "gfx1100 gfx11-generic native",
                          "gfx11-generic gfx1100 no",
                          "gfx1250 gfx12-generic no",
                          "gfx90a gfx9-generic no",
                          "gfx906 gfx9-generic native",
                          "gfx90a:xnack+ gfx90a native",
                          "gfx90a:xnack+ gfx90a:sramecc+:xnack- no",
                          "gfx90a gfx90a:xnack- native",
                          "gfx90a sm_90 no",
                          "sm_90 gfx90a no"}) {
    const GpuTargets targets = parse_gpu_targets(tokens(row));
    EXPECT_EQ(name(targets.at(1).support_for(targets.at(0))), tokens(row)[2]) << row;
  }
}

TEST(GpuTargetTest, ANameComesBackAsItWasOrIsRefused) {
  for (const char* text : {"sm_90a", "compute_100f", "gfx10-3-generic", "gfx90a:sramecc+:xnack-"})
    EXPECT_EQ(GpuTarget::parse(text).value().name(), text);
  for (const char* text : {"", "sm_", "sm_9x", "90", "gfx", "gfx90a:fast", "gfx-generic"})
    EXPECT_FALSE(GpuTarget::parse(text)) << text;
}

}  // namespace
}  // namespace wheelgrid
