#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "wheel/audit/binary.hpp"

namespace wheelgrid {

/// The bytes that each target takes: sm_80, sm_90a, compute_90, gfx90a:xnack+.
using GpuCode = std::map<std::string, std::uint64_t>;

constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_bundle_magic = "CCOB";

/// What CUDA code asks of the driver.
struct FatbinDemands {
  bool has_zstd = false;
  int cuda_major = 0;  // Of the newest nvcc that has left its mark, if any has.
};

/// Reads CUDA fatbins that lie back to back. A target that has only empty entries, such as the
/// stubs that linking with nvcc adds, is left out.
GpuCode read_fatbins(const Binary& section, FatbinDemands& demands);

/// Reads HIP offload bundles, plain or compressed, that lie back to back.
GpuCode read_hip_bundles(const Binary& section);

}  // namespace wheelgrid
