#include "job/cache/compiled_remote.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "base/owned.hpp"

namespace wheelgrid {

fs::path compiled_remote_in(const fs::path& folder) { return folder / "wheelgrid-compiled"; }

PrunedRemote prune_compiled(const Owned& cache, const RemoteBounds& bounds) {
  PrunedRemote pruned;
  std::vector<std::tuple<fs::file_time_type, fs::path, std::uint64_t>> entries;
  for (const fs::path& group : entries_of(cache.path())) {
    if (fs::is_symlink(group) || group.filename().native().size() != 2) continue;
    for (const fs::path& file : entries_of(group)) {
      std::error_code gone;
      const std::uint64_t size = fs::file_size(file, gone);
      const auto used = gone ? fs::file_time_type() : fs::last_write_time(file, gone);
      if (gone || fs::is_symlink(file)) continue;
      entries.emplace_back(used, file.lexically_relative(cache.path()), size);
      pruned.bytes_left += size;
    }
  }
  std::sort(entries.begin(), entries.end());
  const auto now = fs::file_time_type::clock::now();
  for (const auto& [used, name, size] : entries) {
    const auto age = std::chrono::duration_cast<std::chrono::seconds>(now - used);
    if (age <= bounds.older_than.value_or(age) &&
        pruned.bytes_left <= bounds.max_size.value_or(pruned.bytes_left))
      break;
    if (!bounds.dry_run) {
      (cache / name).remove();
      if (fs::exists(cache.path() / name)) continue;
    }
    ++pruned.files;
    pruned.bytes += size;
    pruned.bytes_left -= size;
  }
  return pruned;
}

PrunedRemote prune_compiled_remote(const fs::path& folder, const RemoteBounds& bounds) {
  if (!bounds.older_than && !bounds.max_size)
    throw Error("nothing says how much to keep", "add --older-than or --max-size", Fault::usage);
  const auto remote = Owned::folder(compiled_remote_in(folder));
  if (!remote) {
    throw Error(folder.string() + " holds no compiler cache of wheelgrid's",
                "name the folder that builds get as --ccache-remote; a server prunes itself",
                Fault::usage);
  }
  return prune_compiled(*remote, bounds);
}

}  // namespace wheelgrid
