#include "environment/compiler_cache.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "environment/cache_folder.hpp"
#include "environment/conda.hpp"
#include "environment/scripts.hpp"

namespace wheelgrid {
namespace {

/// ccache's remote storage for this job; empty if it cannot reach it.
std::string remote_storage(const Site& site, const Recipe& recipe, Workspace& workspace,
                           Progress& progress) {
  std::string address = site.ccache_remote;

  const bool is_folder = address.find("://") == std::string::npos;
  std::error_code error;
  if (is_folder && !site.remotes_are_read_only) fs::create_directories(address, error);
  if (is_folder ? !fs::is_directory(address, error) : !recipe.network) {
    progress.warn("building without the remote compiler cache",
                  is_folder ? "check that its folder is there"
                            : "a URL needs build.network = true; a folder does not");
    return {};
  }
  if (is_folder) {
    address =
        "file://" +
        workspace.mount(fs::canonical(address), "compiled-remote", !site.remotes_are_read_only)
            .string();
  }
  return address + (site.remotes_are_read_only ? "|read-only" : "");
}

}  // namespace

void attach_compiler_cache(Site& site, const CondaLock& tool, const Recipe& recipe,
                           EnvironmentLock environment, Workspace& workspace, Progress& progress) {
  const fs::path layer = Conda(site.cache, progress).install("ccache", tool, true);
  // ccache looks only at a compiler's driver, and not at the programs that it runs, such as ptxas.
  // So each exact toolchain gets a cache of its own, which all Pythons share.
  environment.layers.erase("python");
  Strings tools = tokens(environment.system_tools, "\n");
  std::erase_if(tools, [](const std::string& line) { return line.starts_with("python "); });
  environment.system_tools = join(tools, "\n");
  const std::string toolchain =
      join({driver_digest(), serialize(environment), join(recipe.container_args, "\n")}, "\n");
  const Owned folder = make_cache_entry(site.cache / "ccache" / sha256(toolchain).substr(0, 16));
  workspace.set("ccache", workspace.mount(layer, "ccache") / "bin/ccache");
  workspace.set("ccache_folder", workspace.mount(folder.path(), "compiled", true));
  if (!site.ccache_remote.empty()) {
    workspace.set_hidden("WHEELGRID_CCACHE_REMOTE",
                         remote_storage(site, recipe, workspace, progress));
  }
  workspace.set("toolchain_digest", sha256(toolchain));
  // With container-args, any folder of the image could be the host's.
  workspace.set("root_is_disposable",
                environment.image && recipe.container_args.empty() ? "yes" : "");
}

CompileCounts count_compiles(const Workspace& workspace, Progress& progress) {
  CompileCounts counts;
  Strings compiled;
  std::string source;
  for (const std::string& line : tokens(workspace.read_state("compiles"), "\n")) {
    if (line.starts_with("# ")) source = fs::path(line.substr(2)).filename();
    if (line == "direct_cache_hit") ++counts.hits;
    if (line == "cache_miss") compiled.push_back(source);
  }
  counts.misses = static_cast<int>(compiled.size());
  if (counts.hits + counts.misses == 0) return counts;
  constexpr std::size_t most_named = 20;
  std::sort(compiled.begin(), compiled.end());
  if (compiled.size() > most_named) {
    compiled.resize(most_named);
    compiled.emplace_back("...");
  }
  progress.note(fmt::format("{} from the compiler cache, {} compiled: {}", counts.hits,
                            counts.misses, join(compiled, " ")));
  return counts;
}

}  // namespace wheelgrid
