#include "audit/library.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <memory>

#include "audit/elf.hpp"
#include "audit/manylinux.hpp"

namespace wheelgrid {
namespace {

std::string demangle(std::string_view name) {
  const std::string mangled(name);
  if (!name.starts_with("_Z")) return std::string(name);
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : mangled;
}

void note_import(Library& library, const ElfSymbol& symbol) {
  const auto version = library.versions.find(std::string(symbol.version));
  if (version != library.versions.end() && version->second.empty()) {
    version->second = demangle(symbol.name);
  }
  const std::string_view name = symbol.name;
  if (!name.starts_with("_ZN3c10") && !name.starts_with("_ZN5torch")) return;
  const std::string text = demangle(name);
  if (name.find("cxx11") != std::string_view::npos) {
    library.torch_abis.emplace("cxx11", text);
  } else if (text.find("std::string") != std::string::npos) {
    library.torch_abis.emplace("pre-cxx11", text);
  }
}

void note_export(Library& library, std::string_view name, const Strings& wanted) {
  if (name == "cuInit") library.impersonates = "the NVIDIA driver";
  if (name.starts_with("_ZN3c106detail14torchCheckFail")) library.impersonates = "torch";
  if (library.symbols_found.size() == wanted.size()) return;
  const std::string text = demangle(name);
  for (const std::string& symbol : wanted) {
    if (symbol == name || glob_matches(symbol, text) || text.starts_with(symbol + '(')) {
      library.symbols_found.insert(symbol);
    }
  }
}

std::string machine_name(unsigned machine) {
  if (machine == EM_X86_64) return "x86_64";
  return machine == EM_AARCH64 ? "aarch64" : fmt::format("ELF machine {}", machine);
}

void add(GpuCode& total, const GpuCode& more) {
  for (const auto& [target, bytes] : more) total[target] += bytes;
}

std::optional<Library> read_elf(Library library, const Binary& file, const Strings& symbols) {
  const auto header = file.get<Elf64_Ehdr>(0);
  if (header.e_machine == EM_CUDA) {
    const unsigned shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
    library.gpu_code[fmt::format("sm_{}", (header.e_flags >> shift) & 0xffU)] = file.size();
    return library;
  }
  if (header.e_machine == EM_AMDGPU || (header.e_type != ET_DYN && header.e_type != ET_EXEC)) {
    return std::nullopt;
  }
  library.machine = machine_name(header.e_machine);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return library;

  const Elf elf(file);
  library.soname = join(elf.dynamic_strings(DT_SONAME), "");
  library.needed = elf.dynamic_strings(DT_NEEDED);
  for (const std::int64_t tag : {DT_RPATH, DT_RUNPATH}) {
    append(library.rpaths, tokens(join(elf.dynamic_strings(tag), ":"), ":"));
  }
  for (const Elf::VersionNeed& need : elf.version_needs()) {
    if (is_system_library(need.library)) library.versions[need.version];
  }
  elf.for_each_symbol([&](const ElfSymbol& symbol) {
    if (symbol.defined) {
      note_export(library, symbol.name, symbols);
    } else {
      note_import(library, symbol);
    }
  });
  for (const Binary& part : elf.sections(".nv_fatbin")) add(library.gpu_code, read_fatbins(part));
  for (const Binary& part : elf.sections(".hip_fatbin"))
    add(library.gpu_code, read_hip_bundles(part));
  return library;
}

}  // namespace

bool is_binary(std::string_view start) {
  return start.starts_with(ELFMAG) || start.starts_with(fatbin_magic) ||
         start.starts_with(bundle_magic) ||
         (start.starts_with(compressed_bundle_magic) && start.size() > 5 && start[5] == '\0');
}

std::optional<Library> read_library(const std::string& path, const Binary& file,
                                    const Strings& symbols) {
  Library library{.path = path};
  if (file.starts_with(ELFMAG)) return read_elf(library, file, symbols);
  library.gpu_code = file.starts_with(fatbin_magic) ? read_fatbins(file) : read_hip_bundles(file);
  return library;
}

}  // namespace wheelgrid
