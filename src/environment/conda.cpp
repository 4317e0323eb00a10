#include "environment/conda.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/sha256.hpp"
#include "environment/cache_folder.hpp"
#include "environment/inventory.hpp"
#include "environment/layers.hpp"

namespace wheelgrid {
namespace {

std::string platform_of(Arch arch) { return arch == Arch::x86_64 ? "linux-64" : "linux-aarch64"; }

/// Two micromambas that unpack one package spoil it for both.
FileLock lock_downloads(const fs::path& cache, Progress& progress) {
  return FileLock::acquire(downloads_of(cache, "conda").string() + ".lock", progress.stop());
}

/// Runs `micromamba create`. The caller's own settings for mirrors and proxies stay in force.
ProcessResult create(const fs::path& cache, Arch arch, const Strings& arguments,
                     Progress& progress) {
  Conda::require();
  Command command{.argv = {"micromamba", "create", "--yes", "--platform", platform_of(arch)},
                  .env = host_variables()};
  append(command.argv, arguments);
  Variables& env = *command.env;
  const fs::path downloads = downloads_of(cache, "conda");
  env["MAMBA_ROOT_PREFIX"] = downloads;
  env["CONDA_PKGS_DIRS"] = downloads / "pkgs";
  env["MAMBA_REGISTER_ENVS"] = "false";
  // Solve for the sandbox, not for this machine's glibc and driver.
  env["CONDA_OVERRIDE_GLIBC"] = "2.28";
  env["CONDA_OVERRIDE_CUDA"] = "";
  const FileLock lock = lock_downloads(cache, progress);
  make_cache_entry(downloads);
  return run_process(command, progress.stop());
}

}  // namespace

fs::path layer_mount_point(const std::string& role) { return "/opt/wheelgrid/" + role; }

bool Conda::is_available() { return find_program("micromamba").has_value(); }

void Conda::require() {
  if (is_available()) return;
  throw Error("micromamba, which fetches toolchains from conda-forge, is not installed",
              "install micromamba, or set build.toolchain = \"system\" to use this machine's",
              Fault::unavailable);
}

CondaLock Conda::solve(const Strings& specs, Arch arch) const {
  progress_.phase("resolve");
  const std::string wanted = fmt::format("{} for {}", join(specs, " "), platform_of(arch));
  progress_.note("resolving " + wanted);
  Strings arguments = {
      "--dry-run",           "--json",    "--prefix",   downloads_of(cache_, "conda") / "unused",
      "--override-channels", "--channel", "conda-forge"};
  append(arguments, specs);
  const ProcessResult result = create(cache_, arch, arguments, progress_);
  const auto answer = nlohmann::json::parse(result.output, nullptr, false);
  if (!result.ok() || !answer.contains("actions")) {
    progress_.write(result.output + result.error);
    // Without its index, micromamba also reports that packages do not exist.
    const std::string said = result.output + result.error;
    const bool unreachable = said.find("Download error") != std::string::npos ||
                             said.find("not loaded") != std::string::npos;
    if (answer.contains("solver_problems") && !unreachable) {
      throw Error("conda-forge does not offer " + wanted,
                  "choose a version that it has, or name an image that holds this one",
                  Fault::unavailable);
    }
    throw Error("micromamba could not resolve " + wanted,
                "check the network, and the proxy and mirror in your conda settings");
  }

  CondaLock lock{arch};
  for (const auto& package : answer.at("actions").at("LINK")) {
    lock.packages.push_back(
        {package.at("name"), package.at("version"), package.at("url"), package.at("sha256")});
  }
  std::sort(lock.packages.begin(), lock.packages.end(),
            [](const CondaPackage& a, const CondaPackage& b) { return a.name < b.name; });
  // An explicit install follows this order, and a noarch package needs its Python there first.
  std::stable_partition(lock.packages.begin(), lock.packages.end(),
                        [](const CondaPackage& package) { return package.name == "python"; });
  return lock;
}

fs::path Conda::install(const std::string& role, const CondaLock& lock, bool for_container) const {
  const std::string name =
      fmt::format("{}-{}{}", role, sha256(serialize(lock) + layer_format).substr(0, 16),
                  for_container ? "" : "-host");
  fs::path folder = cache_ / "toolchains" / name;
  if (is_whole(folder)) return folder;
  progress_.phase("toolchain");
  const FileLock exclusive = FileLock::acquire(folder.string() + ".lock", progress_.stop());
  if (is_whole(folder)) return folder;
  if (fs::exists(folder)) {
    progress_.warn(fmt::format("the cached toolchain {} is damaged, and is installed again", name),
                   {});
    const FileLock downloads = lock_downloads(cache_, progress_);
    discard_downloads(cache_, "conda");
    make_cache_entry(folder).discard();
  }

  progress_.note(
      fmt::format("installing the {} layer, {}", role, count_of(lock.packages.size(), "package")));
  std::string list = "@EXPLICIT\n";
  for (const CondaPackage& package : lock.packages) {
    list += fmt::format("{}#{}\n", package.url, package.sha256);
  }
  make_cache_entry(folder.string() + ".new").remove();
  const Owned staging = make_cache_entry(folder.string() + ".new");
  const Owned layer = staging / "layer";
  (staging / "packages.txt").write(list);
  const Strings arguments = {"--prefix",
                             layer.path(),
                             "--file",
                             staging.path() / "packages.txt",
                             "--no-pyc",
                             "--relocate-prefix",
                             for_container ? layer_mount_point(role) : folder};
  if (const ProcessResult result = create(cache_, lock.arch, arguments, progress_); !result.ok()) {
    progress_.write(result.output + result.error);
    throw Error(fmt::format("micromamba could not install the {} layer", role),
                "check the network and the free space; --refresh picks the packages anew");
  }
  adapt_layer(role, layer);
  (layer / Owned::mark).write({});
  write_inventory(layer);
  layer.move_to(Owned::vacant(folder));
  staging.remove();
  return folder;
}

}  // namespace wheelgrid
