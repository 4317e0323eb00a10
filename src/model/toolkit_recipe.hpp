#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/target.hpp"

namespace wheelgrid {

// What `toolchain = "managed"` puts together. toolkit_recipe.cpp has the table.

/// A package that is unpacked, without its dependencies, for some of its files.
struct Piece {
  std::string source;  // One of `source` in model/environment.hpp.
  /// A conda or pip requirement; for Debian, "suite/component/package" or that and "=GLOB".
  std::string spec;
  Arch arch = Arch::x86_64;
  /// Each is "GLOB>FOLDER": what the glob matches in the package goes into that folder.
  Strings layout;
};

struct ToolkitRecipe {
  Strings conda;  // Solved together, for the machine that builds.
  std::vector<Piece> pieces;
  int megabytes = 0;  // About what is fetched, beside Python and the host compiler.
};

/// Empty where there is none. That does not depend on `machine`, so that plans are alike on all.
std::optional<ToolkitRecipe> toolkit_recipe(const Accel& accel, Arch arch, Arch machine);

/// A library of CUDA's, such as "cublas": its package on conda-forge, or the wheel to take instead.
std::string cuda_library_package(const std::string& library);
std::optional<Piece> cuda_library_piece(const std::string& library, const Accel& accel, Arch arch);

/// Where in a CUDA toolkit nvcc looks for the headers and libraries of an architecture.
std::string cuda_target_folder(Arch arch);

/// ROCm's recipes compile with this upstream LLVM, which reads the headers of at most this gcc.
constexpr int rocm_llvm = 19;
constexpr int rocm_max_gcc = 14;

/// The compiler proper and the headers of a gcc for aarch64 that runs on x86-64, from Debian.
struct CrossGccRecipe {
  int major = 0;
  std::vector<Piece> headers;
  std::vector<Piece> programs;
};
/// The newest up to `newest`; empty for none.
std::optional<CrossGccRecipe> cross_gcc_recipe(int newest);

}  // namespace wheelgrid
