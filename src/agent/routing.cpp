#include "agent/routing.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "agent/compile_rules.hpp"
#include "agent/launcher.hpp"

namespace wheelgrid {
namespace {

// A new header can hide one further down the include path, or answer a __has_include.
std::string header_names(const std::vector<fs::path>& folders) {
  Strings names;
  for (const fs::path& folder : folders) {
    for (auto entry = fs::recursive_directory_iterator(
             folder, fs::directory_options::skip_permission_denied);
         entry != fs::end(entry); ++entry) {
      const std::string name = entry->path().filename();
      if (name == ".git") {
        entry.disable_recursion_pending();
      } else if (may_be_header(name) && (entry->is_symlink() || !entry->is_directory())) {
        names.push_back(entry->path());
      }
    }
  }
  std::sort(names.begin(), names.end());
  return join(names, "\n") + '\n';
}

std::string describe_toolchain(const Session& session, const fs::path& toolkit) {
  const Order& order = session.order;
  // Toolchains have a folder each here, but share remote storage.
  std::string text = order.compiler_cache.toolchain + '\n';
  if (!order.tools.cc.empty() && !order.in_image) return text;
  // A hook in an image can have installed other tools.
  if (order.in_image && session.has_hook("before"))
    text += read_file(session.hook_command("before").back());
  for (const std::string& tool :
       Strings{session.bin / "cc", "as", toolkit.empty() ? "" : toolkit / "bin/ptxas"})
    text += session.ask({tool, "--version"}).value_or("");
  return text;
}

/// hipcc and CMake both call clang by its path. It ignores a suffix such as -real in its name.
bool wrap_hip_clang(const Session& session, const fs::path& folder) {
  const Strings names = {"clang++", "clang"};
  std::map<std::string, fs::path> real;
  for (const std::string& name : names) {
    if (!session.find(folder / name) || fs::exists(folder / (name + "-real"))) return false;
    real[name] = fs::canonical(folder / name);
    if (contains(names, real[name].filename().string())) return false;
  }
  for (const auto& [name, program] : real) {
    fs::create_symlink(program, folder / (name + "-real"));
    Owned::requested(folder / name).remove();
    write_file(folder / name, launcher_text("clang", folder / (name + "-real")), 0755);
  }
  return true;
}

bool wrap_root_nvcc(const fs::path& toolkit) {
  if (fs::exists(toolkit / "bin-real")) return true;
  if (toolkit == "/usr" || fs::is_symlink(toolkit / "bin") || fs::is_symlink(toolkit / "bin/nvcc"))
    return false;
  wrap_nvcc(Owned::requested(toolkit / "bin/nvcc"), toolkit);
  return true;
}

void route_gpu_compiler(Session& session, const fs::path& toolkit) {
  const Order& order = session.order;
  const bool may_wrap = order.launchers.may_change_root && order.tools.toolkit.empty();
  const Owned cache = session.job / "cache";
  if (order.promise.accel == "rocm" && order.tools.hip_clang.empty() &&
      !(may_wrap && wrap_hip_clang(session, toolkit / "llvm/bin")))
    session.env["CMAKE_HIP_COMPILER_LAUNCHER"] = cache.path() / "launch-clang";
  if (order.promise.accel != "cuda" || order.tools.is_minimal_cuda ||
      (may_wrap && wrap_root_nvcc(toolkit)))
    return;
  (cache / "nvcc").write(launcher_text("nvcc", session.variable("CUDACXX")), 0755);
  session.env["CMAKE_CUDA_COMPILER_LAUNCHER"] = cache.path() / "launch-nvcc";
  session.env["PYTORCH_NVCC"] = cache.path() / "nvcc";
}

}  // namespace

void wrap_nvcc(const Owned& nvcc, const fs::path& seen_as) {
  const fs::path bin = nvcc.path().parent_path();
  const fs::path real = bin.parent_path() / "bin-real";
  fs::create_directory(real);
  for (const fs::path& tool : entries_of(bin)) {
    if (tool != nvcc.path())
      fs::create_symlink(tool.lexically_relative(real), real / tool.filename());
  }
  nvcc.move_to(Owned::vacant(real / "nvcc"));
  write_file(nvcc.path(), launcher_text("nvcc", seen_as / "bin-real/nvcc"), 0755);
}

void write_cmake_launchers(const Session& session) {
  fs::create_directories(session.job.path() / "cache");
  for (const std::string kind : {"clang", "nvcc"})
    (session.job / "cache" / ("launch-" + kind)).write(launcher_text(kind), 0755);
}

void use_launchers(Session& session, const fs::path& toolkit) {
  const Order& order = session.order;
  if (!order.launchers.are_used) return;
  std::string ccache = order.compiler_cache.folder.empty() ? "" : order.tools.ccache;
  if (!ccache.empty() && !session.ask({ccache, "--version"})) {
    say("ccache does not run in this environment; going on without it");
    ccache.clear();
  }
  const Owned cache = session.job / "cache";
  fs::create_directories(cache.path() / "real");
  fs::create_directories(cache.path() / "calls");

  // Every Python's headers appear under one path, so a file that includes none compiles once for
  // all. A copy, since a compiler may resolve a link, and record a path that outlasts the Python.
  const std::string headers = trim(
      session.ask({"python", "-c", R"(import sysconfig; print(sysconfig.get_path("include")))"})
          .value_or(""));
  fs::copy(headers, cache.path() / "python", fs::copy_options::recursive);
  if (!ccache.empty()) {
    (cache / "toolchain").write(describe_toolchain(session, toolkit));
    (cache / "header-names")
        .write(header_names({session.job.path() / "src", session.job.path() / "inputs"}));
  }
  LauncherSettings{ccache, order.compiler_cache.folder, headers, order.launchers.pool, order.flags}
      .write(order.job);

  write_cmake_launchers(session);
  for (const char* name : {"cc", "c++", "gcc", "g++", "clang", "clang++"}) {
    const Owned command = session.job / "bin" / name;
    if (!fs::exists(command.path())) continue;
    command.move_to(cache / "real" / name);
    command.write(launcher_text(order.promise.compiler, cache.path() / "real" / name), 0755);
  }
  route_gpu_compiler(session, toolkit);
}

}  // namespace wheelgrid
