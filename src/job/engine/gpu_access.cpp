#include "job/engine/gpu_access.hpp"

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"

namespace wheelgrid {
namespace {

bool is_wsl(const fs::path& root) { return fs::exists(root / "dev/dxg"); }

std::string ids_of(const std::vector<Gpu>& gpus) {
  Strings ids;
  for (const Gpu& gpu : gpus) ids.push_back(gpu.is_amd() ? std::to_string(gpu.index) : gpu.id);
  return join(ids, ",");
}

Strings amd_devices(const std::vector<Gpu>& gpus) {
  Strings devices = {"/dev/kfd"};
  for (const Gpu& gpu : gpus) devices.push_back("/dev/dri/" + gpu.id);
  return devices;
}

/// CUDA makes it through a program of root's, which no container can run.
void make_uvm_device(const fs::path& root) {
  const auto is_ready = [&] {
    return !fs::exists(root / "dev/nvidiactl") || fs::exists(root / "dev/nvidia-uvm");
  };
  if (!is_ready() && find_program("nvidia-modprobe"))
    run_process({.argv = {"nvidia-modprobe", "-u", "-c=0"}, .timeout = std::chrono::seconds(60)});
  if (is_ready()) return;
  throw Error("this machine has no /dev/nvidia-uvm, without which CUDA does not start",
              "install nvidia-modprobe, or have root run `nvidia-modprobe -u -c=0` at boot",
              Fault::unavailable);
}

/// All of them: the number in a device's name is not nvidia-smi's index. Those in nvidia-caps are
/// for MIG slices.
Strings nvidia_devices(const fs::path& root) {
  Strings devices;
  for (const char* folder : {"dev", "dev/nvidia-caps"}) {
    for (const fs::path& path : entries_of(root / folder)) {
      if (matches_any(path.filename(), {"nvidia*", "dxg"}) && !fs::is_directory(path))
        devices.push_back("/" / path.lexically_relative(root));
    }
  }
  std::sort(devices.begin(), devices.end());
  return devices;
}

std::vector<Mount> nvidia_driver(const fs::path& root) {
  std::map<std::string, fs::path> libraries;
  const auto add = [&](const std::string& name, const fs::path& file) {
    if (matches_any(name, {"libcuda.so*", "libcudadebugger.so*", "libnvcuvid.so*", "libnvidia-*",
                           "libdxcore.so*"}) &&
        fs::exists(file))
      libraries.emplace(name, fs::canonical(file));
  };
  for (const fs::path& file : entries_of(root / "usr/lib/wsl/lib")) add(file.filename(), file);
  const std::string ldconfig = find_program("ldconfig").value_or("/sbin/ldconfig");
  for (const std::string& line : tokens(run_process({.argv = {ldconfig, "-p"}}).output, "\n")) {
    // A toolkit's stub has the driver's name, and answers nothing.
    if (const Strings words = tokens(line); words.size() > 3 && glob_matches("*64*", words[1]) &&
                                            !glob_matches("*/stubs/*", words.back()))
      add(words[0], words.back());
  }
  // Triton links against this name.
  if (libraries.contains("libcuda.so.1"))
    libraries.emplace("libcuda.so", libraries["libcuda.so.1"]);

  const fs::path folder = driver_mount_point;
  std::vector<Mount> mounts;
  mounts.reserve(libraries.size());
  for (const auto& [name, file] : libraries) mounts.push_back({file, folder / "lib" / name});
  if (const auto smi = find_nvidia_smi())
    mounts.push_back({fs::canonical(*smi), folder / "bin/nvidia-smi"});
  // WSL's libcuda loads the real one from here.
  if (is_wsl(root)) mounts.push_back({root / "usr/lib/wsl/drivers", "/usr/lib/wsl/drivers"});
  return mounts;
}

}  // namespace

GpuAccess gpu_access(const std::vector<Gpu>& gpus, const fs::path& root) {
  if (gpus.empty()) return {};
  if (gpus[0].is_amd()) return {amd_devices(gpus)};
  make_uvm_device(root);
  return {nvidia_devices(root), nvidia_driver(root), host_gpu_variables(gpus)};
}

Strings image_gpu_arguments(const std::string& program, const std::vector<Gpu>& gpus,
                            const fs::path& root) {
  Strings arguments;
  if (gpus.empty()) return arguments;
  if (gpus[0].is_amd()) {
    for (const std::string& device : amd_devices(gpus)) arguments.push_back("--device=" + device);
    return arguments;
  }
  const bool is_podman = program == "podman";
  // WSL has one device for all cards, so the variable does the choosing.
  if (is_wsl(root)) {
    return {is_podman ? "--device=nvidia.com/gpu=all" : "--gpus=all",
            "--env=CUDA_VISIBLE_DEVICES=" + ids_of(gpus)};
  }
  // A CSV record, so a list needs quotes of its own.
  if (!is_podman) return {fmt::format("--gpus=\"device={}\"", ids_of(gpus))};
  // A CDI file names this device, whether or not it is there yet.
  make_uvm_device(root);
  for (const Gpu& gpu : gpus) arguments.push_back("--device=nvidia.com/gpu=" + gpu.id);
  return arguments;
}

Variables host_gpu_variables(const std::vector<Gpu>& gpus) {
  if (gpus.empty()) return {};
  return {{gpus[0].is_amd() ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", ids_of(gpus)}};
}

}  // namespace wheelgrid
