#include "model/toolkit_recipe.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "model/cuda_library.hpp"
#include "model/environment.hpp"

namespace wheelgrid {
namespace {

enum class Where { native, cross };

struct PieceRow {
  const char* source;
  const char* spec;
  const char* layout;
  bool is_for_target = false;  // Else for the machine that builds.
};
using PieceRows = std::vector<PieceRow>;

/// In its texts, {series} stands for a version such as 12.6, and {target} for the target's folder.
struct Row {
  Accel::Kind kind;
  std::pair<int, int> first;  // These two are versions.
  std::pair<int, int> last;
  Where where;
  std::string conda;
  std::vector<PieceRows> pieces;
  int megabytes;
};

std::vector<Row> rows() {
  using namespace source;
  using enum Where;
  constexpr auto cuda = Accel::Kind::cuda;
  constexpr auto rocm = Accel::Kind::rocm;
  // clang-format off
  const std::string nvcc =
      "cuda-version={series} cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-driver-dev";
  // Debian's own wrappers and profile have absolute paths, and are left out.
  const PieceRows nvcc_11_8 = {
    {debian, "bookworm/non-free/nvidia-cuda-toolkit=11.8.*",
     "usr/bin/cudafe++>bin usr/bin/ptxas>bin usr/bin/nvlink>bin usr/bin/fatbinary>bin "
     "usr/bin/bin2c>bin usr/bin/cuobjdump>bin usr/bin/nvprune>bin usr/bin/__nvcc_device_query>bin "
     "usr/lib/nvidia-cuda-toolkit/bin/nvcc>bin usr/lib/nvidia-cuda-toolkit/bin/crt>bin "
     "usr/lib/nvidia-cuda-toolkit/bin/cicc>nvvm/bin usr/lib/nvidia-cuda-toolkit/libdevice>nvvm"},
    {pypi, "nvidia-cuda-runtime-cu11==11.8.89",
     "nvidia/*/include/*>{target}/include nvidia/*/lib/libcudart*>{target}/lib", true},
    {pypi, "nvidia-cuda-nvcc-cu11==11.8.89", "nvidia/*/include/*>{target}/include", true},
    {pypi, "nvidia-cuda-cccl-cu11==11.8.*", "nvidia/*/include/*>{target}/include", true},
    {conda, "cuda-driver-dev_linux-64=12.0", "targets/*/lib/stubs>{target}/lib"}};
  const PieceRows arm_runtime_12 = {
    {pypi, "nvidia-cuda-runtime-cu12=={series}.*", "nvidia/*/lib/libcu*>{target}/lib", true}};
  const PieceRows arm_runtime = {
    {pypi, "nvidia-cuda-runtime=={series}.*", "nvidia/*/lib/libcu*>{target}/lib", true}};

  const std::string llvm = fmt::format(
      "clang-{0} clang-tools={0} lld={0} llvm-tools={0} rocm-device-libs=6.4 "
      "hip-runtime-amd={{series}}", rocm_llvm);
  // conda-forge's HIP has no headers. Those of the next release that can be had stand in.
  const PieceRows hip_6_1 = {
    {conda, "triton=3.1.0",
     "lib/python*/site-packages/triton/backends/amd/include/hip>include"},
    {debian, "trixie/main/libamdhip64-dev", "usr/lib/*/cmake/hip/FindHIP*>lib/cmake/hip"},
    {debian, "trixie/main/librocprim-dev", "usr/include/*>include usr/share/cmake/*>share/cmake"},
    {debian, "trixie/main/librocthrust-dev", "usr/include/*>include usr/share/cmake/*>share/cmake"},
    {debian, "trixie/main/libhipcub-dev", "usr/include/*>include usr/share/cmake/*>share/cmake"}};
  const PieceRows hip_6_4 = {
    {debian, "forky/main/libamdhip64-dev=6.*",
     "usr/include/hip>include usr/lib/*/cmake/hip/FindHIP*>lib/cmake/hip"},
    {debian, "forky/main/librocprim-dev", "usr/include/*>include usr/share/cmake/*>share/cmake"},
    {debian, "forky/main/librocthrust-dev", "usr/include/*>include usr/share/cmake/*>share/cmake"},
    {debian, "forky/main/libhipcub-dev", "usr/include/*>include usr/share/cmake/*>share/cmake"}};

  // Kind; first and last version; where it builds; conda's packages; pieces; megabytes.
  return {
    {cuda, {11, 8}, {11, 8},  native, "",   {nvcc_11_8},      110},
    {cuda, {11, 8}, {11, 8},  cross,  "",   {nvcc_11_8},      110},
    {cuda, {12, 0}, {99, 99}, native, nvcc, {},               60},
    {cuda, {12, 3}, {12, 99}, cross,  nvcc, {arm_runtime_12}, 60},
    {cuda, {13, 0}, {99, 99}, cross,  nvcc, {arm_runtime},    70},
    {rocm, {6, 0},  {6, 1},   native, llvm, {hip_6_1},        300},
    {rocm, {6, 3},  {6, 3},   native, llvm, {hip_6_4},        200},
  };
  // clang-format on
}

const Row* find_row(const Accel& accel, Where where) {
  static const std::vector<Row> all = rows();
  const std::pair version(accel.major, accel.minor);
  for (const Row& row : all) {
    if (row.kind == accel.kind && row.where == where && row.first <= version && version <= row.last)
      return &row;
  }
  return nullptr;
}

}  // namespace

std::optional<ToolkitRecipe> toolkit_recipe(const Accel& accel, Arch arch, Arch machine) {
  const bool is_arm = arch == Arch::aarch64;
  if (is_arm && find_row(accel, Where::cross) == nullptr) return std::nullopt;
  const Row* row = find_row(accel, is_arm && machine != arch ? Where::cross : Where::native);
  if (row == nullptr) return std::nullopt;
  const auto expand = [&](const std::string& text) {
    return replace_all(replace_all(text, "{series}", accel.series()), "{target}",
                       cuda_target_folder(arch));
  };
  ToolkitRecipe recipe{.conda = tokens(expand(row->conda)), .megabytes = row->megabytes};
  for (const PieceRows& pieces : row->pieces) {
    for (const PieceRow& piece : pieces) {
      recipe.pieces.push_back({piece.source, expand(piece.spec),
                               piece.is_for_target ? arch : machine, tokens(expand(piece.layout))});
    }
  }
  return recipe;
}

std::string cuda_library_package(const std::string& library) {
  const CudaLibrary* known = cuda_library_of(library);
  return known != nullptr ? known->package : library;
}

std::optional<Piece> cuda_library_piece(const std::string& library, const Accel& accel, Arch arch) {
  const CudaLibrary* known = cuda_library_of(library);
  if (known == nullptr || arch != Arch::x86_64) return std::nullopt;
  std::string wheel = accel.major == 11 ? known->wheel_for_11 : "";
  // Mirrors of conda-forge lack its headers for some minor versions.
  if (accel.major == 12 && library == "nvtx") wheel = "nvidia-nvtx-cu12==" + accel.series() + ".*";
  if (wheel.empty()) return std::nullopt;
  const bool has_code = !matches_any(library, {"nvml", "cudaprofiler"});
  const char* layout = has_code ? "nvidia/*/include/*>@/include nvidia/*/lib/lib*>@/lib"
                                : "nvidia/*/include/*>@/include";
  return Piece{source::pypi, wheel, arch,
               tokens(replace_all(layout, "@", cuda_target_folder(arch)))};
}

std::string cuda_target_folder(Arch arch) {
  return arch == Arch::x86_64 ? "targets/x86_64-linux" : "targets/sbsa-linux";
}

std::optional<CrossGccRecipe> cross_gcc_recipe(int newest) {
  static const std::map<int, const char*, std::greater<>> suites = {
      {13, "trixie"}, {12, "bookworm"}, {11, "bookworm"}};
  const auto row = suites.lower_bound(newest);
  if (row == suites.end()) return std::nullopt;
  CrossGccRecipe recipe{.major = row->first};
  const auto words = [&](const char* text) {
    return tokens(replace_all(text, "{N}", std::to_string(row->first)));
  };
  const auto add = [&](std::vector<Piece>& pieces, const char* names, const char* layout) {
    for (const std::string& name : words(names)) {
      pieces.push_back({source::debian, fmt::format("{}/main/{}", row->second, name), Arch::x86_64,
                        words(layout)});
    }
  };
  add(recipe.headers, "libstdc++-{N}-dev-arm64-cross", "usr/aarch64-linux-gnu>debian/usr");
  add(recipe.programs, "libgcc-{N}-dev-arm64-cross",
      "usr/lib/gcc-cross/*/*/include>debian/usr/lib/gcc-cross/aarch64-linux-gnu/{N}");
  add(recipe.programs,
      "cpp-{N}-aarch64-linux-gnu gcc-{N}-aarch64-linux-gnu g++-{N}-aarch64-linux-gnu",
      "usr/bin>debian/usr usr/lib*>debian/usr");
  // They need a newer glibc than jobs have, and so bring their own.
  add(recipe.programs, "libc6 libgmp10 libisl23 libmpc3 libmpfr6 libzstd1 zlib1g",
      "lib/x86_64-linux-gnu/*.so*>debian/lib usr/lib/x86_64-linux-gnu/*.so*>debian/lib");
  return recipe;
}

}  // namespace wheelgrid
