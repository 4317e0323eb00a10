// Debian's gcc compiles, with its own headers. The sysroot, binutils and every library that is
// linked are those of conda's newer one, which are made for glibc 2.28.
#include <fmt/core.h>

#include "agent/headers.hpp"
#include "agent/session.hpp"
#include "job/toolchain/conda/compiler.hpp"
#include "job/toolchain/conda/layout.hpp"
#include "job/toolchain/managed/layouts.hpp"

namespace wheelgrid {
namespace {

constexpr const char* conda_triple = "aarch64-conda-linux-gnu";
constexpr const char* debian_triple = "aarch64-linux-gnu";

/// Relative to the layer.
fs::path cxx_headers(const fs::path& layer) {
  return entries_of(layer / "debian/usr" / debian_triple / "include/c++")
      .at(0)
      .lexically_relative(layer);
}

/// libstdc++ was configured for Debian's glibc, and would call functions that 2.28 lacks.
void forget_new_glibc(const Owned& config) {
  Strings lines = split(read_file(config.path()), '\n');
  std::erase_if(lines, [](const std::string& line) {
    return matches_any(line,
                       {"#define _GLIBCXX_USE_PTHREAD_*_CLOCK*", "#define _GLIBCXX_USE_UCHAR_C8*"});
  });
  config.write(join(lines, "\n"));
}

void run_on_own_glibc(const Owned& layer, const fs::path& name, const fs::path& seen_as) {
  const fs::path real = name.string() + ".real";
  (layer / name).move_to(layer / real);
  const fs::path lib = seen_as / "debian/lib";
  (layer / name)
      .write(fmt::format("#!/bin/sh\nexec {} --library-path {} --argv0 \"$0\" {} \"$@\"\n",
                         shell_quote((lib / "ld-linux-x86-64.so.2").string()),
                         shell_quote(lib.string()), shell_quote((seen_as / real).string())),
             0755);
}

}  // namespace

void finish_cross_gcc(const Owned& layer, const fs::path& seen_as) {
  const fs::path& folder = layer.path();
  const fs::path headers = cxx_headers(folder);
  forget_new_glibc(layer / headers / debian_triple / "bits/c++config.h");
  date_headers(folder / headers);
  // With clang, the headers are all that is needed.
  const fs::path usr = folder / "debian/usr";
  if (!fs::exists(usr / "bin")) return;

  const fs::path own = fs::path("gcc-cross") / debian_triple / headers.filename();
  const fs::path plugin =
      entries_of(folder / "libexec/gcc" / conda_triple).at(0) / "liblto_plugin.so";
  for (const fs::path& place : {usr / "bin", usr / "lib" / own, usr / "libexec" / own}) {
    for (const fs::path& file : entries_of(place)) {
      const fs::path name = file.lexically_relative(folder);
      if (matches_any(file.filename(),
                      {"cc1", "cc1plus", "collect2", "lto1", "lto-wrapper", "*-linux-gnu-*"}))
        run_on_own_glibc(layer, name, seen_as);
      // conda's linker loads it.
      if (file.filename() != plugin.filename()) continue;
      (layer / name).remove();
      link_if_free(plugin, file);
    }
  }
  for (const fs::path& file : entries_of(folder / conda_triple / "gcc")) {
    if (matches_any(file.filename(), {"*.o", "lib*"}))
      link_if_free(file, usr / "lib" / own / file.filename());
  }
  link_if_free(folder / conda_triple / "bin", usr / debian_triple / "bin");
}

void use_cross_gcc(const fs::path& on_host, const fs::path& folder, const Installation& job) {
  const fs::path headers = cxx_headers(on_host);
  use_conda_compiler(on_host, folder, job,
                     {headers, headers / debian_triple, headers / "backward"});
  if (job.recipe.target.compiler.family != Compiler::Family::gcc) return;
  const auto command = [&](const char* name) {
    return Strings{folder / "debian/usr/bin" /
                       fmt::format("{}-{}-{}", debian_triple, name, headers.filename().string()),
                   "--sysroot=" + (folder / conda_triple / "sysroot").string(),
                   "-L" + (folder / conda_triple / "manylinux").string()};
  };
  job.tools.cc = command("gcc");
  job.tools.cxx = command("g++");
}

}  // namespace wheelgrid
