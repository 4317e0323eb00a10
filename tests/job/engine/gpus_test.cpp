#include "job/engine/gpus.hpp"

#include <cstdlib>

#include "job/engine/gpu_access.hpp"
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

  EXPECT_THAT(image_gpu_arguments("docker", {gpus[1]}),
              ElementsAre("--device=/dev/kfd", "--device=/dev/dri/renderD136"));
  EXPECT_THAT(gpu_access({gpus[1]}).devices, ElementsAre("/dev/kfd", "/dev/dri/renderD136"));
  EXPECT_EQ(host_gpu_variables({gpus[1]}), (Variables{{"ROCR_VISIBLE_DEVICES", "1"}}));
}

TEST_F(GpusTest, ACardThatIsSplitGivesWayToItsSlices) {
  const std::vector<Gpu> gpus = parse_nvidia_gpus(
      "GPU-a, NVIDIA H100, 9.0, 550.54.14, Enabled\n"
      "GPU-b, NVIDIA H100, 9.0, 550.54.14, Enabled\n"
      "GPU-c, Tesla T4, 7.5, 550.54.14, [N/A]\r\n",
      "GPU 0: NVIDIA H100 (UUID: GPU-a)\n"
      "  MIG 1g.10gb     Device  0: (UUID: MIG-1)\n"
      "  MIG 3g.40gb     Device  1: (UUID: MIG-2)\n"
      "GPU 1: NVIDIA H100 (UUID: GPU-b)\nGPU 2: Tesla T4 (UUID: GPU-c)\n");
  ASSERT_THAT(gpus, SizeIs(3));
  EXPECT_EQ(gpus[1].id + ' ' + gpus[1].card.name, "MIG-2 NVIDIA H100 MIG 3g.40gb");
  EXPECT_TRUE(gpus[1].meets({"H100", 1}));
  EXPECT_EQ(gpus[2].index, 2);
  EXPECT_EQ(gpus[2].driver, "550.54.14");
}

TEST_F(GpusTest, CodeRunsIfAnyOneToolkitsSuitsTheCardAndItsDriver) {
  const Gpu gpu{"GPU-1", {"NVIDIA A10", 86}, 0, "535.104.05"};
  const auto code = [](const char* accel, const char* targets) {
    return ToolkitCode{parse_accel(accel).value(), tokens(targets)};
  };
  EXPECT_EQ(gpu.why_not({}), "");
  EXPECT_EQ(gpu.why_not({code("cu129", "sm_80")}), "");
  EXPECT_EQ(gpu.why_not({code("cu121", "compute_75")}), "");
  EXPECT_THAT(gpu.why_not({code("cu124", "compute_75")}),
              HasSubstr("PTX of cu124 needs driver 550"));
  EXPECT_THAT(gpu.why_not({code("cu130", "sm_86")}), HasSubstr("needs driver 580 or later"));
  EXPECT_EQ(gpu.why_not({code("cu130", "sm_86"), code("cu118", "sm_86")}), "");
  EXPECT_THAT(gpu.why_not({code("rocm6.1", "gfx942")}), HasSubstr("gfx942 does not run on"));
  EXPECT_EQ((Gpu{"renderD128", {"gfx90a", 0, "gfx90a"}, 0, "6.8"}.why_not(
                {code("rocm6.1", "gfx90a:xnack-")})),
            "");
}

TEST_F(GpusTest, ADeviceThatComesLateIsAskedForAndSlicesGetTheirs) {
  const std::vector<Gpu> gpus = {{"MIG-1", {"NVIDIA H100", 90}}};
  for (const char* device : {"nvidiactl", "nvidia0", "nvidia-caps/nvidia-cap30", "null"})
    write(fs::path("dev") / device, "");
  write("bin/nvidia-modprobe", "#!/bin/sh\n");
  fs::permissions(path("bin/nvidia-modprobe"), fs::perms::owner_all);
  const std::string old_path = host_variable("PATH");
  ::setenv("PATH", (path("bin").string() + ':' + old_path).c_str(), 1);
  EXPECT_THAT(error_text([&] { gpu_access(gpus, path("")); }), HasSubstr("no /dev/nvidia-uvm"));
  write("bin/nvidia-modprobe", "#!/bin/sh\n: >" + path("dev/nvidia-uvm").string());
  EXPECT_THAT(gpu_access(gpus, path("")).devices,
              ElementsAre("/dev/nvidia-caps/nvidia-cap30", "/dev/nvidia-uvm", "/dev/nvidia0",
                          "/dev/nvidiactl"));
  ::setenv("PATH", old_path.c_str(), 1);
}

TEST_F(GpusTest, WslHasOneDeviceAndItsOwnFolders) {
  const std::vector<Gpu> gpus = {{"GPU-1", {"NVIDIA GeForce RTX 4090", 89}}};
  for (const char* file :
       {"dev/dxg", "usr/lib/wsl/lib/libcuda.so.1", "usr/lib/wsl/lib/libdxcore.so"})
    write(file, "");
  const GpuAccess access = gpu_access(gpus, path(""));
  EXPECT_THAT(access.devices, ElementsAre("/dev/dxg"));
  Strings targets;
  for (const Mount& mount : access.mounts) targets.push_back(mount.target);
  EXPECT_THAT(targets, testing::IsSupersetOf({"/opt/wheelgrid/driver/lib/libcuda.so",
                                              "/opt/wheelgrid/driver/lib/libdxcore.so",
                                              "/usr/lib/wsl/drivers"}));
  EXPECT_THAT(image_gpu_arguments("podman", gpus, path("")),
              ElementsAre("--device=nvidia.com/gpu=all", "--env=CUDA_VISIBLE_DEVICES=GPU-1"));
}

}  // namespace
}  // namespace wheelgrid
