#include "job/toolchain/cxx_runtime.hpp"

#include <ar.h>
#include <elf.h>

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "job/toolchain/elf_image.hpp"

namespace wheelgrid {
namespace {

using Names = std::set<std::string, std::less<>>;
constexpr Elf64_Versym hidden_version = 0x8000;

bool manylinux_allows(const std::string& version) {
  static const std::map<std::string, std::vector<std::int64_t>> newest = {
      {"GLIBCXX", {3, 4, 24}}, {"CXXABI", {1, 3, 11}}, {"GCC", {7, 0, 0}}, {"GLIBC", {2, 28}}};
  if (version == "CXXABI_TM_1" || version == "CXXABI_FLOAT128") return true;
  const Strings parts = tokens(version, "_.");
  std::vector<std::int64_t> number;
  for (std::size_t i = 1; i < parts.size(); ++i)
    number.push_back(parse_natural(parts[i]).value_or(99));
  return newest.contains(parts.at(0)) && number <= newest.at(parts[0]);
}

std::set<Elf64_Half> allowed_versions(const ElfImage& library) {
  std::set<Elf64_Half> allowed;
  const Elf64_Shdr section = library.section_of_type(SHT_GNU_verdef);
  std::size_t offset = section.sh_offset;
  for (std::size_t i = 0; i < section.sh_info; ++i) {
    const auto version = library.get<Elf64_Verdef>(offset);
    const auto name = library.get<Elf64_Verdaux>(offset + version.vd_aux).vda_name;
    if (manylinux_allows(library.name(section, name))) allowed.insert(version.vd_ndx);
    offset += version.vd_next;
  }
  return allowed;
}

/// Makes the newest allowed version of each symbol its default, which is all that a linker binds
/// to, and returns the names that have one.
Names hide_new_symbols(std::string& bytes) {
  ElfImage library(bytes, 0);
  const std::set<Elf64_Half> allowed = allowed_versions(library);
  const Elf64_Shdr symbols = library.section_of_type(SHT_DYNSYM);
  const Elf64_Shdr versions = library.section_of_type(SHT_GNU_versym);
  std::map<std::string, std::pair<Elf64_Versym, std::size_t>> best;
  Names linkable;
  for (std::size_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym); ++i) {
    const auto symbol = library.get<Elf64_Sym>(symbols.sh_offset + i * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
    const std::size_t place = versions.sh_offset + i * sizeof(Elf64_Versym);
    const auto stated = library.get<Elf64_Versym>(place);
    const auto version = static_cast<Elf64_Versym>(stated & ~hidden_version);
    const std::string name = library.name(symbols, symbol.st_name);
    library.set(place, static_cast<Elf64_Versym>(version | hidden_version));
    if (stated == version) linkable.insert(name);
    if (allowed.contains(version)) best[name] = std::max(best[name], std::pair(version, place));
  }
  std::erase_if(linkable, [&](const std::string& name) { return !best.contains(name); });
  for (const std::string& name : linkable) library.set(best[name].second, best[name].first);
  return linkable;
}

void keep_new_symbols(ElfImage object, const Names& in_system) {
  object.exclude_debug_sections();
  const Elf64_Shdr symbols = object.section_of_type(SHT_SYMTAB);
  for (std::size_t i = symbols.sh_info; i < symbols.sh_size / sizeof(Elf64_Sym); ++i) {
    const std::size_t place = symbols.sh_offset + i * sizeof(Elf64_Sym);
    auto symbol = object.get<Elf64_Sym>(place);
    if (symbol.st_shndx == SHN_UNDEF) continue;
    if (in_system.contains(object.name(symbols, symbol.st_name))) {
      const auto info = ELF64_ST_INFO(STB_GLOBAL, ELF64_ST_TYPE(symbol.st_info));
      symbol = {.st_name = symbol.st_name, .st_info = static_cast<unsigned char>(info)};
    } else {
      symbol.st_other = static_cast<unsigned char>((symbol.st_other & ~3U) | STV_HIDDEN);
    }
    object.set(place, symbol);
  }
}

void keep_new_symbols(std::string& archive, const Names& in_system) {
  for (std::size_t at = SARMAG; at + sizeof(ar_hdr) < archive.size();) {
    const std::size_t size = std::stoul(archive.substr(at + offsetof(ar_hdr, ar_size), 10));
    at += sizeof(ar_hdr);
    if (archive.compare(at, SELFMAG, ELFMAG) == 0) keep_new_symbols({archive, at}, in_system);
    at += size + size % 2;
  }
}

}  // namespace

void write_manylinux_runtime(const std::vector<fs::path>& library_folders, const Owned& folder) {
  const auto load = [&](const std::string& name) {
    for (const fs::path& place : library_folders) {
      if (fs::exists(place / name)) return read_file(place / name);
    }
    throw Error("this compiler's packages have no " + name, "choose another version of it");
  };
  fs::create_directories(folder.path());

  std::string shared = load("libstdc++.so");
  std::string archive = load("libstdc++.a");
  keep_new_symbols(archive, hide_new_symbols(shared));
  (folder / "libstdc++_system.so").write(shared);
  (folder / "libstdc++_newer.a").write(archive);
  (folder / "libstdc++.so").write("GROUP(libstdc++_system.so libstdc++_newer.a)\n");

  std::string support = load("libgcc_s.so.1");
  hide_new_symbols(support);
  (folder / "libgcc_s_system.so").write(support);
  (folder / "libgcc_s.so").write("GROUP(libgcc_s_system.so -lgcc)\n");
}

}  // namespace wheelgrid
