// NVIDIA does not document this layout; it is as nvcc 11.8 to 13 write it.
#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <set>

#include "base/error.hpp"
#include "wheel/audit/elf.hpp"
#include "wheel/audit/gpu_code.hpp"

namespace wheelgrid {
namespace {

struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t unused;
  std::uint16_t code_minor;
  std::uint16_t code_major;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t uncompressed_size;
};

constexpr std::uint16_t kind_ptx = 1;
constexpr std::uint16_t kind_cubin = 2;
constexpr std::uint64_t flag_lz4 = 0x2000;
constexpr std::uint64_t flag_zstd = 0x8000;
constexpr std::uint64_t flag_a_form = 0x100000;
constexpr std::uint64_t flag_f_form = 0x200000;

std::string target_of(const EntryHeader& entry) {
  const char* suffix = (entry.flags & flag_a_form) != 0 ? "a" : "";
  if ((entry.flags & flag_f_form) != 0) suffix = "f";
  return fmt::format("{}_{}{}", entry.kind == kind_ptx ? "compute" : "sm", entry.architecture,
                     suffix);
}

std::string unpack(const EntryHeader& entry, const Binary& payload) {
  const std::string packed = payload.read(0, entry.compressed_size);
  std::string bytes(entry.uncompressed_size, '\0');
  const bool ok =
      (entry.flags & flag_zstd) != 0
          ? ZSTD_isError(
                ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size())) == 0
          : LZ4_decompress_safe(packed.data(), bytes.data(), static_cast<int>(packed.size()),
                                static_cast<int>(bytes.size())) >= 0;
  if (!ok) throw Error("its CUDA code cannot be decompressed");
  return bytes;
}

/// An older cubin has the release as its ELF version, as in 126, and a newer one in a note.
int cuda_major_in(const std::string& cubin) {
  constexpr std::string_view note = "Cuda compilation tools, release ";
  if (const auto at = cubin.find(note); at != std::string::npos)
    return static_cast<int>(parse_natural(cubin.substr(at + note.size(), 2)).value_or(0));
  const std::uint32_t version = Binary(cubin).get<Elf64_Ehdr>(0).e_version;
  return version < 200 ? static_cast<int>(version / 10) : 0;
}

bool has_code(const EntryHeader& entry, const Binary& payload, int& cuda_major) {
  // An entry with no function is a few KiB, so a large one need not be opened.
  constexpr std::uint64_t surely_code = 1U << 20U;
  const bool compressed = (entry.flags & (flag_lz4 | flag_zstd)) != 0;
  if ((compressed ? entry.uncompressed_size : entry.payload_size) > surely_code) return true;
  const std::string bytes = compressed ? unpack(entry, payload) : payload.read(0, payload.size());
  if (entry.kind == kind_ptx) {
    return bytes.find(".entry") != std::string::npos || bytes.find(".func") != std::string::npos;
  }
  // NVIDIA's own libraries hold some entries that are obfuscated.
  const Binary cubin(bytes);
  if (!cubin.starts_with(ELFMAG)) return true;
  if (Elf(cubin).sections(".text.*").empty()) return false;
  cuda_major = std::max(cuda_major, cuda_major_in(bytes));
  return true;
}

}  // namespace

GpuCode read_fatbins(const Binary& section, FatbinDemands& demands) {
  GpuCode code;
  std::set<std::string> proven;
  for (std::uint64_t at = 0; (at = section.skip_padding(at)) < section.size();) {
    if (!section.from(at).starts_with(fatbin_magic)) throw Error("its CUDA fatbin is malformed");
    const auto container = section.get<ContainerHeader>(at);
    const Binary entries = section.slice(at + container.header_size, container.size);
    for (std::uint64_t offset = 0; offset < entries.size();) {
      const auto entry = entries.get<EntryHeader>(offset);
      if (entry.header_size < sizeof entry) throw Error("its CUDA fatbin is malformed");
      const Binary payload = entries.slice(offset + entry.header_size, entry.payload_size);
      offset += entry.header_size + entry.payload_size;
      if (entry.kind != kind_ptx && entry.kind != kind_cubin) continue;
      if ((entry.flags & flag_zstd) != 0) demands.has_zstd = true;
      // PTX 7 came with CUDA 11, and each has had one major version of the other since.
      if (entry.kind == kind_ptx && entry.code_major >= 7)
        demands.cuda_major = std::max(demands.cuda_major, entry.code_major + 4);
      const std::string target = target_of(entry);
      code[target] += entry.header_size + entry.payload_size;
      if (!proven.contains(target) && has_code(entry, payload, demands.cuda_major))
        proven.insert(target);
    }
    at += std::max<std::uint64_t>(container.header_size, sizeof container) + container.size;
  }
  std::erase_if(code, [&](const auto& entry) { return !proven.contains(entry.first); });
  return code;
}

}  // namespace wheelgrid
