#include "wheel/audit/differences.hpp"

#include <map>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/sha256.hpp"
#include "wheel/audit/elf.hpp"
#include "wheel/zip.hpp"

namespace wheelgrid {
namespace {

std::map<std::string, std::string> section_digests(const fs::path& wheel, const std::string& name,
                                                   const fs::path& scratch) {
  const ZipReader reader(wheel);
  const File copy = nameless_file(scratch);
  std::uint64_t size = 0;
  for (const ZipEntry& entry : reader.entries()) {
    if (entry.name != name || size > 0) continue;
    reader.stream(entry, [&](std::string_view piece) { copy.write(piece); });
    size = entry.size;
  }
  const Binary file(copy, size);
  if (!file.starts_with(ELFMAG)) throw Error(name + " is no ELF file");
  std::map<std::string, std::string> digests;
  for (const auto& [section, bytes] : Elf(file).named_sections()) {
    constexpr std::uint64_t piece = 1U << 20U;
    std::string& digest = digests[section];
    for (std::uint64_t at = 0; at < bytes.size(); at += piece)
      digest = sha256(digest + bytes.read(at, std::min(piece, bytes.size() - at)));
  }
  return digests;
}

}  // namespace

Strings differing_sections(const fs::path& first, const fs::path& second, const std::string& entry,
                           const fs::path& scratch) {
  try {
    auto ours = section_digests(first, entry, scratch);
    auto theirs = section_digests(second, entry, scratch);
    for (const auto& section : theirs) ours.try_emplace(section.first);
    Strings names;
    for (const auto& [name, digest] : ours) {
      if (theirs[name] != digest) names.push_back(name);
    }
    return names;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace wheelgrid
