#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "audit/gpu_code.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// What the audit needs to know of one binary file in a wheel.
struct Library {
  std::string path;
  std::string sha256;
  std::string machine;  // Empty for a file of GPU code alone.
  std::string soname;
  Strings needed;
  Strings rpaths;
  /// The symbol versions that it needs of the system, each with a symbol that needs it.
  std::map<std::string, std::string> versions;
  GpuCode gpu_code;

  std::string impersonates;  // "the NVIDIA driver" or "torch", by what it defines.
  /// A torch symbol that it imports with a std::string in it, by ABI: "cxx11" or "pre-cxx11".
  std::map<std::string, std::string> torch_abis;
  std::set<std::string> symbols_found;  // Of those that were asked for.
};

/// Whether a file that starts with these bytes is worth `read_library`.
bool is_binary(std::string_view start);

/// Empty for an object file or the like. `symbols` are demangled names or globs to look for.
/// Throws Error if the file is malformed.
std::optional<Library> read_library(const std::string& path, const Binary& file,
                                    const Strings& symbols);

}  // namespace wheelgrid
