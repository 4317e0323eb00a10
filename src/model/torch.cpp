#include "model/torch.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

namespace wheelgrid {
namespace {

struct Release {
  int minor;
  int oldest_python;
  int newest_python;
  const char* on_pypi;  // For x86-64.
  const char* builds;   // The folders of its index, beside cpu.
};

// From PyTorch's RELEASE.md, its indexes, and the metadata on PyPI.
constexpr std::array<Release, 11> releases = {{
    {4, 8, 12, "cu121", "cu118 cu121 cu124 rocm6.0 rocm6.1"},
    {5, 9, 13, "cu124", "cu118 cu121 cu124 rocm6.1 rocm6.2"},
    {6, 9, 13, "cu124", "cu118 cu124 cu126 rocm6.1 rocm6.2.4"},
    {7, 9, 13, "cu126", "cu118 cu126 cu128 rocm6.2.4 rocm6.3"},
    {8, 9, 13, "cu128", "cu126 cu128 cu129 rocm6.3 rocm6.4"},
    {9, 10, 14, "cu128", "cu126 cu128 cu129 cu130 rocm6.3 rocm6.4"},
    {10, 10, 14, "cu128", "cu126 cu128 cu129 cu130 rocm7.0 rocm7.1"},
    {11, 10, 14, "cu130", "cu126 cu128 cu129 cu130 rocm7.1 rocm7.2"},
    {12, 10, 14, "cu130", "cu126 cu130 cu132 rocm7.1 rocm7.2"},
    {13, 10, 15, "cu130", "cu126 cu130 cu132 rocm7.2 rocm7.14"},
    {14, 10, 15, "cu130", "cu126 cu130 cu132 rocm7.2 rocm7.14"},
}};

const Release* release_of(const TorchVersion& torch) {
  const auto* found = std::find_if(releases.begin(), releases.end(),
                                   [&](const Release& row) { return row.minor == torch.minor; });
  return found == releases.end() ? nullptr : found;
}

/// Empty if it has no build for that toolkit.
std::string folder_for(const Release& release, const Accel& accel) {
  if (!accel.has_toolkit()) return "cpu";
  for (const std::string& tag : tokens(release.builds)) {
    const Accel built = parse_accel(tag).value_or(Accel());
    if (built.kind == accel.kind && built.series() == accel.series()) return tag;
  }
  return {};
}

bool takes_python(const Release& release, const PythonVersion& python) {
  return release.oldest_python <= python.minor && python.minor <= release.newest_python;
}

}  // namespace

std::optional<TorchVersion> parse_torch(const std::string& text) {
  if (text == "nightly") return TorchVersion{0, text};
  const Strings parts = split(text, '.');
  const auto is_number = [](const std::string& part) {
    return part.size() < 4 && parse_natural(part);
  };
  if (parts.size() < 2 || parts.size() > 3 || !std::all_of(parts.begin(), parts.end(), is_number))
    return std::nullopt;
  // Any other major version lies outside the table, on its own side.
  constexpr int far = 1000;
  const int minor = std::stoi(parts[1]) + far * (std::stoi(parts[0]) - 2);
  return TorchVersion{minor == 0 ? 1 : minor, text};
}

std::optional<TorchRefusal> refuse_torch(const TorchVersion& torch, const Target& target) {
  const Release* release = release_of(torch);
  if (release == nullptr || target.os != "linux") return std::nullopt;
  const bool has_toolkit = !folder_for(*release, target.accel).empty();
  if (has_toolkit && takes_python(*release, target.python)) return std::nullopt;

  const Release* nearest = nullptr;
  for (const Release& other : releases) {
    if (folder_for(other, target.accel).empty() || !takes_python(other, target.python)) continue;
    if (nearest == nullptr ||
        std::abs(other.minor - torch.minor) <= std::abs(nearest->minor - torch.minor))
      nearest = &other;
  }
  const std::string lacking = has_toolkit ? "Python " + target.python.name() : target.accel.tag();
  std::string hint = has_toolkit ? fmt::format("it has Python 3.{} to 3.{}", release->oldest_python,
                                               release->newest_python)
                                 : fmt::format("it has {}", release->builds);
  if (nearest != nullptr)
    hint += fmt::format("; the nearest torch for this cell is 2.{}", nearest->minor);
  return TorchRefusal{fmt::format("torch {} has no build for {}", torch.text, lacking),
                      hint + "; or exclude the cell"};
}

Requirement torch_requirement(const TorchVersion& torch, const Target& target,
                              const std::string& mirror) {
  const Release* release = release_of(torch);
  const Accel& accel = target.accel;
  std::string folder = release != nullptr ? folder_for(*release, accel) : "";
  if (folder.empty())
    folder = accel.has_toolkit() || accel.kind == Accel::Kind::xpu ? accel.tag() : "cpu";
  if (accel.kind == Accel::Kind::xpu) folder = accel.tag();
  std::string root = mirror.empty() ? "https://download.pytorch.org/whl" : mirror;
  if (!root.ends_with('/')) root += '/';
  if (torch.text == "nightly") return {"torch", root + "nightly/" + folder, true};
  const bool is_on_pypi = mirror.empty() && release != nullptr && folder == release->on_pypi &&
                          target.arch == Arch::x86_64;
  return {"torch==" + torch.text + (split(torch.text, '.').size() == 2 ? ".*" : ""),
          is_on_pypi ? "" : root + folder};
}

ToolkitLimits limits_under_torch(const TorchVersion& torch, const Accel& accel,
                                 ToolkitLimits limits) {
  if (accel.kind != Accel::Kind::cuda || accel.major != 12 ||
      (torch.minor != 0 && torch.minor < 11))
    return limits;
  // From CUDA_GCC_VERSIONS and CUDA_CLANG_VERSIONS there, where they are below NVIDIA's.
  limits.max_clang = std::min(limits.max_clang, accel.minor <= 6 ? 17 : 18);
  if (torch.minor == 11 || torch.minor == 12) limits.max_gcc = std::min(limits.max_gcc, 13);
  return limits;
}

int cxx_standard_of(const TorchVersion& torch) {
  return torch.minor == 0 || torch.minor >= 13 ? 20 : 17;
}

}  // namespace wheelgrid
