#include "engine/gpus.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

using GpusTest = FolderTest;

TEST_F(GpusTest, ACardIsMatchedByItsModelOrItsCapability) {
  const auto meets = [](const char* name, int capability, const char* wanted) {
    return Gpu{"GPU-1", {name, capability}}.meets({wanted, 1});
  };
  EXPECT_TRUE(meets("Tesla T4", 75, "t4"));
  EXPECT_TRUE(meets("Tesla T4", 75, "7.5"));
  EXPECT_TRUE(meets("NVIDIA A100-SXM4-80GB", 80, "A100"));
  EXPECT_TRUE(meets("NVIDIA A10G", 86, "A10"));
  EXPECT_TRUE(meets("NVIDIA GeForce RTX 4090", 89, "RTX4090"));
  EXPECT_FALSE(meets("NVIDIA A100-SXM4-80GB", 80, "A10"));
  EXPECT_FALSE(meets("NVIDIA L40S", 89, "L4"));
  EXPECT_FALSE(meets("NVIDIA H100", 90, "gfx942"));
  EXPECT_FALSE((Gpu{"GPU-1", {"NVIDIA H100", 90}}.meets({"", 1, Accel::Kind::rocm})));
}

TEST_F(GpusTest, AmdCardsAreReadFromTheDriversTopologyAndPassedAsDevices) {
  write("0/properties", "cpu_cores_count 64\ngfx_target_version 0\n");
  write("1/properties",
        "hive_id 18446744073709551615\ngfx_target_version 90010\ndrm_render_minor 128\n");
  write("2/properties", "gfx_target_version 90402\ndrm_render_minor 136\n");
  const std::vector<Gpu> gpus = find_amd_gpus(path(""));
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_TRUE(gpus[0].meets({"gfx90a", 1}));
  EXPECT_TRUE(gpus[1].meets({"MI325X", 1}));
  EXPECT_FALSE(gpus[0].meets({"MI325X", 1}));

  EXPECT_THAT(oci_gpu_arguments("docker", {gpus[1]}),
              ElementsAre("--device=/dev/kfd", "--device=/dev/dri/renderD136"));
  EXPECT_THAT(oci_gpu_arguments("podman", {gpus[1]}), Contains("--group-add=keep-groups"));
  EXPECT_THAT(
      join(sandbox_gpu_arguments({gpus[1]}), " "),
      testing::EndsWith(
          "--dev-bind /dev/kfd /dev/kfd --dev-bind /dev/dri/renderD136 /dev/dri/renderD136"));
  EXPECT_EQ(host_gpu_variables({gpus[1]}), (Variables{{"ROCR_VISIBLE_DEVICES", "1"}}));
}

}  // namespace
}  // namespace wheelgrid
