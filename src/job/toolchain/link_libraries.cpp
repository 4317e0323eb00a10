#include "job/toolchain/link_libraries.hpp"

#include "job/toolchain/elf_image.hpp"

namespace wheelgrid {
namespace {

template <typename Change>
void change_dynamic_entries(ElfImage& library, Elf64_Sxword tag, const Change& change) {
  const Elf64_Shdr section = library.section_of_type(SHT_DYNAMIC);
  for (std::size_t at = 0; at < section.sh_size; at += sizeof(Elf64_Dyn)) {
    auto entry = library.get<Elf64_Dyn>(section.sh_offset + at);
    if (entry.d_tag != tag) continue;
    change(entry);
    library.set(section.sh_offset + at, entry);
  }
}

}  // namespace

std::string stub_library(std::string bytes, Arch arch) {
  ElfImage library(bytes, 0);
  auto header = library.get<Elf64_Ehdr>(0);
  header.e_machine = arch == Arch::x86_64 ? EM_X86_64 : EM_AARCH64;
  library.set(0, header);
  change_dynamic_entries(library, DT_NEEDED, [](Elf64_Dyn& entry) { entry.d_tag = DT_DEBUG; });

  const Elf64_Shdr symbols = library.section_of_type(SHT_DYNSYM);
  const Elf64_Shdr versions = library.section_of_type(SHT_GNU_versym);
  for (std::size_t i = 1; i < symbols.sh_size / sizeof(Elf64_Sym); ++i) {
    auto symbol = library.get<Elf64_Sym>(symbols.sh_offset + i * sizeof(Elf64_Sym));
    if (symbol.st_shndx != SHN_UNDEF) continue;
    symbol.st_info =
        static_cast<unsigned char>(ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info)));
    library.set(symbols.sh_offset + i * sizeof(Elf64_Sym), symbol);
    if (versions.sh_size > 0)
      library.set(versions.sh_offset + i * sizeof(Elf64_Versym), Elf64_Versym{VER_NDX_GLOBAL});
  }
  return bytes;
}

std::string drop_lib_from_soname(std::string& bytes) {
  ElfImage library(bytes, 0);
  std::string soname;
  // The text stays, since it also names the version of every symbol.
  change_dynamic_entries(library, DT_SONAME, [&](Elf64_Dyn& entry) {
    entry.d_un.d_val += std::string_view("lib").size();
    soname = library.name(library.section_of_type(SHT_DYNAMIC), entry.d_un.d_val);
  });
  return soname;
}

}  // namespace wheelgrid
