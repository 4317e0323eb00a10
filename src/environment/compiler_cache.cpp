#include "environment/compiler_cache.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "environment/conda.hpp"
#include "environment/scripts.hpp"

namespace wheelgrid {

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
  const fs::path folder = site.cache / "ccache" / sha256(toolchain).substr(0, 16);
  fs::create_directories(folder);
  workspace.set("ccache", workspace.mount(layer, "ccache") / "bin/ccache");
  workspace.set("ccache_folder", workspace.mount(folder, "compiled", true));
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
