#include "environment/compiler_cache.hpp"

#include <fmt/core.h>

#include "cache/cache_folder.hpp"
#include "format/locks.hpp"
#include "util/sha256.hpp"

namespace wheelgrid {
namespace {

/// ccache's remote storage for this job; empty if it cannot reach it.
std::string remote_storage(const JobContext& context, const Recipe& recipe, Workspace& workspace,
                           Progress& progress) {
  std::string address = context.ccache_remote;

  const bool is_folder = address.find("://") == std::string::npos;
  std::error_code error;
  if (is_folder && !context.remotes_are_read_only) fs::create_directories(address, error);
  if (is_folder ? !fs::is_directory(address, error) : !recipe.network) {
    progress.warn("building without the remote compiler cache",
                  is_folder ? "check that its folder is there"
                            : "a URL needs build.network = true; a folder does not");
    return {};
  }
  if (is_folder) {
    address =
        "file://" +
        workspace.mount(fs::canonical(address), "compiled-remote", !context.remotes_are_read_only)
            .string();
  }
  return address + (context.remotes_are_read_only ? "|read-only" : "");
}

}  // namespace

void attach_compiler_cache(const JobContext& context, const Layers& helpers, const Recipe& recipe,
                           Workspace& workspace, Progress& progress) {
  workspace.add_helper(role::ccache, helpers);
  EnvironmentLock environment = workspace.environment();
  // ccache looks only at a compiler's driver, and not at the programs that it runs, such as ptxas.
  // So each exact toolchain gets a cache of its own, which all Pythons share.
  environment.layers.erase(role::python);
  Strings tools = tokens(environment.system_tools, "\n");
  std::erase_if(tools, [](const std::string& line) { return line.starts_with("python "); });
  environment.system_tools = join(tools, "\n");
  const std::string toolchain =
      join({behaviour::job, serialize(environment), join(recipe.container_args, "\n")}, "\n");
  const Owned folder = make_cache_entry(context.cache / "ccache" / sha256(toolchain).substr(0, 16));
  workspace.order.compiler_cache = {
      .folder = workspace.mount(folder.path(), "compiled", true),
      .toolchain = sha256(toolchain),
      // With container-args, any folder of the image could be the host's.
      .may_change_root = environment.image && recipe.container_args.empty()};
  if (!context.ccache_remote.empty()) {
    workspace.set_hidden("WHEELGRID_CCACHE_REMOTE",
                         remote_storage(context, recipe, workspace, progress));
  }
}

CompileCounts count_compiles(const Events& events, Progress& progress) {
  Strings compiled = events.all(Event::Kind::cache_miss);
  const CompileCounts counts{static_cast<int>(events.all(Event::Kind::cache_hit).size()),
                             static_cast<int>(compiled.size())};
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
