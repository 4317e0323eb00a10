#include "engine/gpus.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "model/gpu_target.hpp"
#include "util/process.hpp"

namespace wheelgrid {
namespace {

using namespace std::chrono_literals;

void keep_visible(std::vector<Gpu>& gpus, const std::string& variable) {
  const Variables host = host_variables();
  if (!host.contains(variable)) return;
  const Strings visible = tokens(host.at(variable), ", ");
  std::erase_if(gpus, [&](const Gpu& gpu) {
    return std::none_of(visible.begin(), visible.end(), [&](const std::string& word) {
      return word == std::to_string(gpu.index) || gpu.id.starts_with(word);
    });
  });
}

std::vector<Gpu> find_nvidia_gpus() {
  std::vector<Gpu> gpus;
  if (!find_program("nvidia-smi")) return gpus;
  const ProcessResult result = run_process(
      {.argv = {"nvidia-smi", "--query-gpu=uuid,name,compute_cap", "--format=csv,noheader"},
       .timeout = 60s});
  for (const std::string& line : tokens(result.output, "\n")) {
    const Strings fields = split(line, ',');
    const auto target = fields.size() == 3 ? parse_cuda_target(trim(fields[2])) : std::nullopt;
    if (!target) continue;
    gpus.push_back(
        {trim(fields[0]), {trim(fields[1]), target->capability}, static_cast<int>(gpus.size())});
  }
  return gpus;
}

std::string ids_of(const std::vector<Gpu>& gpus) {
  Strings ids;
  for (const Gpu& gpu : gpus) ids.push_back(gpu.is_amd() ? std::to_string(gpu.index) : gpu.id);
  return join(ids, ",");
}

/// The driver's libraries must match the kernel's module, so they can come only from the host.
Strings nvidia_driver_arguments() {
  const std::string folder = "/opt/wheelgrid/driver/";
  Strings arguments = {"--setenv", "LD_LIBRARY_PATH", folder + "lib"};
  if (const auto smi = find_program("nvidia-smi")) {
    append(arguments, {"--ro-bind", *smi, folder + "bin/nvidia-smi"});
  }
  const std::string ldconfig = find_program("ldconfig").value_or("/sbin/ldconfig");
  std::map<std::string, std::string> libraries;
  for (const std::string& line : tokens(run_process({.argv = {ldconfig, "-p"}}).output, "\n")) {
    const Strings words = tokens(line);
    if (words.size() < 4 || words[1].find("64") == std::string::npos) continue;
    if (words[0].starts_with("libcuda.so") || words[0].starts_with("libnvidia-")) {
      libraries.emplace(words[0], words.back());
    }
  }
  for (const auto& [name, path] : libraries) {
    append(arguments, {"--ro-bind-try", path, folder + "lib/" + name});
  }
  return arguments;
}

}  // namespace

bool Gpu::meets(const GpuNeed& need) const {
  if (need.card.empty()) return need.kind != (is_amd() ? Accel::Kind::cuda : Accel::Kind::rocm);
  const auto wanted = parse_gpu_card(need.card);
  // AMD's driver reports no model.
  if (is_amd()) return wanted && wanted->processor == card.processor;
  if (const auto target = parse_cuda_target(need.card))
    return target->capability == card.capability;
  // Whole words, so that an L40 is no L4. An A10G is the A10 that AWS has.
  const std::string model = join(tokens(lower(need.card), " -"), "");
  const Strings words = tokens(lower(card.name), " -");
  for (auto first = words.begin(); first != words.end(); ++first) {
    for (auto last = first; last != words.end(); ++last) {
      const std::string name = join(Strings(first, last + 1), "");
      if (name == model || (name == "a10g" && model == "a10")) return true;
    }
  }
  return false;
}

std::vector<Gpu> find_amd_gpus(const fs::path& nodes) {
  std::vector<Gpu> gpus;
  for (int node = 0; fs::exists(nodes / std::to_string(node)); ++node) {
    // A container may see the nodes of GPUs that it was not given, but cannot read them.
    std::ifstream file(nodes / std::to_string(node) / "properties");
    std::map<std::string, std::uint64_t> properties;
    for (std::string name; file >> name;) file >> properties[name];
    const std::uint64_t version = properties["gfx_target_version"];
    if (version == 0) continue;
    const std::string processor =
        fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
    gpus.push_back({fmt::format("renderD{}", properties["drm_render_minor"]),
                    {processor, 0, processor},
                    static_cast<int>(gpus.size())});
  }
  return gpus;
}

std::vector<Gpu> find_gpus() {
  std::vector<Gpu> gpus = find_nvidia_gpus();
  keep_visible(gpus, "CUDA_VISIBLE_DEVICES");
  std::vector<Gpu> amd = find_amd_gpus("/sys/class/kfd/kfd/topology/nodes");
  keep_visible(amd, "ROCR_VISIBLE_DEVICES");
  gpus.insert(gpus.end(), amd.begin(), amd.end());
  return gpus;
}

Strings oci_gpu_arguments(const std::string& program, const std::vector<Gpu>& gpus) {
  Strings arguments;
  if (gpus.empty()) return arguments;
  if (gpus[0].is_amd()) {
    arguments.emplace_back("--device=/dev/kfd");
    for (const Gpu& gpu : gpus) arguments.push_back("--device=/dev/dri/" + gpu.id);
    // A rootless container reaches the devices through the caller's render group.
    if (program == "podman") arguments.emplace_back("--group-add=keep-groups");
  } else if (program == "podman") {
    for (const Gpu& gpu : gpus) arguments.push_back("--device=nvidia.com/gpu=" + gpu.id);
  } else {
    // A CSV record, so a list needs quotes of its own.
    arguments.push_back(fmt::format("--gpus=\"device={}\"", ids_of(gpus)));
  }
  return arguments;
}

Strings sandbox_gpu_arguments(const std::vector<Gpu>& gpus) {
  Strings arguments;
  if (gpus.empty()) return arguments;
  Strings devices;
  if (gpus[0].is_amd()) {
    devices.emplace_back("/dev/kfd");
    for (const Gpu& gpu : gpus) devices.push_back("/dev/dri/" + gpu.id);
  } else {
    // The number in a device's name is not nvidia-smi's index, so the variable does the choosing.
    for (const auto& entry : fs::directory_iterator("/dev")) {
      if (entry.path().string().starts_with("/dev/nvidia")) devices.push_back(entry.path());
    }
    arguments = nvidia_driver_arguments();
    append(arguments, {"--setenv", "CUDA_VISIBLE_DEVICES", ids_of(gpus)});
  }
  append(arguments, {"--ro-bind-try", "/sys", "/sys"});
  for (const std::string& device : devices) append(arguments, {"--dev-bind", device, device});
  return arguments;
}

Variables host_gpu_variables(const std::vector<Gpu>& gpus) {
  if (gpus.empty()) return {};
  return {{gpus[0].is_amd() ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", ids_of(gpus)}};
}

}  // namespace wheelgrid
