#include "steps/failed_tree.hpp"

#include <array>
#include <map>

namespace wheelgrid {
namespace {

constexpr std::array folders = {"src", "cmake"};
constexpr std::size_t most_trees = 8;

/// A job can have left a link in a folder's place.
bool is_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

}  // namespace

void keep_tree(const Workspace& workspace, const fs::path& place) noexcept {
  try {
    remove_tree(place);
    fs::create_directories(place);
    fs::permissions(place, fs::perms::owner_all);
    for (const char* name : folders) {
      if (is_folder(workspace.on_host(name))) fs::rename(workspace.on_host(name), place / name);
    }
    std::multimap<fs::file_time_type, fs::path> oldest_first;
    for (const auto& entry : fs::directory_iterator(place.parent_path()))
      oldest_first.emplace(entry.last_write_time(), entry.path());
    const bool is_cramped = fs::space(place).available < fs::space(place).capacity / 50;
    for (; oldest_first.size() > (is_cramped ? 0 : most_trees);
         oldest_first.erase(oldest_first.begin()))
      remove_tree(oldest_first.begin()->second);
  } catch (const std::exception&) {
    remove_tree(place);
  }
}

bool restore_tree(const fs::path& place, const Workspace& workspace) {
  if (!is_folder(place / folders[0])) return false;
  for (const char* name : folders) {
    if (!is_folder(place / name)) continue;
    remove_tree(workspace.on_host(name));
    fs::rename(place / name, workspace.on_host(name));
  }
  return true;
}

}  // namespace wheelgrid
