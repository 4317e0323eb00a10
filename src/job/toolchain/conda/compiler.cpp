#include "job/toolchain/conda/compiler.hpp"

#include <set>

namespace wheelgrid {
namespace {

/// conda has had two places for them, and not every clang looks in both.
std::vector<fs::path> headers_of_gcc(const fs::path& on_host, const std::string& triple) {
  std::set<fs::path> places = {fs::path(triple) / "gcc/include/c++"};
  for (const fs::path& version : entries_of(on_host / triple / "include/c++")) {
    if (glob_matches("[0-9]*", version.filename()))
      places.insert(version.lexically_relative(on_host));
  }
  std::vector<fs::path> folders;
  for (const fs::path& place : places) {
    if (fs::is_directory(on_host / place))
      folders.insert(folders.end(), {place, place / triple, place / "backward"});
  }
  return folders;
}

/// From a file, clang takes linker options without warning when it only compiles.
std::string clang_options(const fs::path& folder, const std::string& triple,
                          const std::vector<fs::path>& cxx_headers) {
  Strings options = {"--target=" + triple, "--sysroot=" + (folder / triple / "sysroot").string(),
                     "--gcc-toolchain=" + folder.string(),
                     "-L" + (folder / triple / "manylinux").string()};
  for (const fs::path& headers : cxx_headers)
    options.push_back("-stdlib++-isystem" + (folder / headers).string());
  return '"' + join(options, "\"\n\"") + "\"\n";
}

}  // namespace

void use_conda_compiler(const fs::path& on_host, const fs::path& folder, const Installation& job,
                        std::vector<fs::path> cxx_headers) {
  const Target& target = job.recipe.target;
  const std::string triple = name(target.arch) + "-conda-linux-gnu";
  const std::string prefix = folder / "bin" / (triple + '-');
  Tools& tools = job.tools;
  for (const std::string& tool :
       tokens("addr2line ar as c++filt cpp gcc-ar gcc-nm gcc-ranlib ld nm objcopy objdump "
              "ranlib readelf size strings strip"))
    tools.binutils[tool] = prefix + tool;
  tools.repair_libraries = {folder / triple / "gcc", folder / "lib"};
  if (target.arch != job.environment.machine) {
    tools.variables["QEMU_LD_PREFIX"] = folder / triple / "sysroot";
    tools.variables["QEMU_SET_ENV"] = "LD_LIBRARY_PATH=" + (folder / triple / "gcc").string();
  }
  if (cxx_headers.empty()) cxx_headers = headers_of_gcc(on_host, triple);
  tools.clang_options = job.add_file("clang.cfg", clang_options(folder, triple, cxx_headers));
  if (target.compiler.family == Compiler::Family::gcc) {
    const std::string runtime = "-L" + (folder / triple / "manylinux").string();
    tools.cc = {prefix + "gcc", runtime};
    tools.cxx = {prefix + "g++", runtime};
    return;
  }
  const std::string& options = tools.clang_options;
  tools.cc = {"env", "CLANG_NO_DEFAULT_CONFIG=1", folder / "bin/clang", "--config", options};
  tools.cxx = {"env", "CLANG_NO_DEFAULT_CONFIG=1", folder / "bin/clang++", "--config", options};
}

}  // namespace wheelgrid
