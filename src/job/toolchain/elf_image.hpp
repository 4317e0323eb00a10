#pragma once

#include <elf.h>

#include <cstring>
#include <string>

#include "base/error.hpp"

namespace wheelgrid {

/// A 64-bit little-endian ELF file at some offset of a buffer, for changing in place.
class ElfImage {
 public:
  ElfImage(std::string& bytes, std::size_t start) : bytes_(bytes), start_(start) {}

  template <typename T>
  [[nodiscard]] T get(std::size_t offset) const {
    T value{};
    std::memcpy(&value, at(offset, sizeof value), sizeof value);
    return value;
  }

  template <typename T>
  void set(std::size_t offset, const T& value) {
    std::memcpy(at(offset, sizeof value), &value, sizeof value);
  }

  /// Has size 0 if there is no such section.
  [[nodiscard]] Elf64_Shdr section_of_type(Elf64_Word type) const {
    for (std::size_t i = 0; i < get<Elf64_Ehdr>(0).e_shnum; ++i) {
      if (section(i).sh_type == type) return section(i);
    }
    return {};
  }

  /// A name from the string table that belongs to `owner`.
  [[nodiscard]] std::string name(const Elf64_Shdr& owner, std::size_t index) const {
    return at(section(owner.sh_link).sh_offset + index, 1);
  }

  /// Has the linker leave out the debug sections, which would add megabytes to each wheel.
  void exclude_debug_sections() {
    const auto header = get<Elf64_Ehdr>(0);
    for (std::size_t i = 0; i < header.e_shnum; ++i) {
      Elf64_Shdr changed = section(i);
      if (!name({.sh_link = header.e_shstrndx}, changed.sh_name).starts_with(".debug_")) continue;
      changed.sh_flags |= SHF_EXCLUDE;
      set(header.e_shoff + i * sizeof changed, changed);
    }
  }

 private:
  [[nodiscard]] Elf64_Shdr section(std::size_t index) const {
    return get<Elf64_Shdr>(get<Elf64_Ehdr>(0).e_shoff + index * sizeof(Elf64_Shdr));
  }

  [[nodiscard]] char* at(std::size_t offset, std::size_t size) const {
    if (offset > bytes_.size() || start_ + offset + size > bytes_.size()) {
      throw Error("a library of the toolchain is damaged", "delete the cache, and build again");
    }
    return bytes_.data() + start_ + offset;
  }

  std::string& bytes_;
  std::size_t start_;
};

}  // namespace wheelgrid
