#include "agent/compile/symbols.hpp"

#include <elf.h>

#include <cstring>
#include <stdexcept>

#include "base/text.hpp"

namespace wheelgrid {
namespace {

template <typename Record>
Record record_at(std::string_view bytes, std::size_t offset) {
  Record record{};
  if (bytes.substr(offset).size() < sizeof record) throw std::out_of_range("an ELF record");
  std::memcpy(&record, &bytes[offset], sizeof record);
  return record;
}

bool has_python_symbol(std::string_view object) {
  const auto header = record_at<Elf64_Ehdr>(object, 0);
  const auto section = [&](std::size_t index) {
    return record_at<Elf64_Shdr>(object, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  // The number of sections is in the first, where the header has no room for it.
  const std::size_t count = header.e_shnum > 0 ? header.e_shnum : section(0).sh_size;
  for (std::size_t index = 0; index < count; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = object.substr(section(table.sh_link).sh_offset);
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(object, table.sh_offset + at);
      std::string_view name = names.substr(symbol.st_name);
      name = name.substr(0, name.find('\0'));
      // The first also finds the inline functions of Python's headers.
      if (matches_any(std::string(name),
                      {"Py*", "_Py*", "_ZL[0-9]Py*", "_ZL[0-9][0-9]Py*", "_ZL[0-9]*_Py*"}) ||
          (symbol.st_shndx == SHN_UNDEF && name.find("8pybind11") != std::string_view::npos))
        return true;
    }
  }
  return false;
}

}  // namespace

bool needs_python_symbols(std::string_view object) {
  try {
    return !object.starts_with(ELFMAG "\2\1") || has_python_symbol(object);
  } catch (const std::out_of_range&) {
    return true;
  }
}

}  // namespace wheelgrid
