#include "job/cache/inventory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "base/text.hpp"

namespace wheelgrid {
namespace {

/// Without a space in it. Empty for a file that is not there.
std::string state_of(const fs::path& file) {
  struct stat status{};
  if (::lstat(file.c_str(), &status) != 0) return {};
  if (S_ISLNK(status.st_mode)) return fmt::format("link,{}", status.st_size);
  return fmt::format("{:o},{},{}", status.st_mode & (S_IFMT | S_IRUSR | S_IXUSR), status.st_size,
                     status.st_mtim.tv_sec);
}

bool matches_inventory(const fs::path& folder) {
  if (!fs::is_regular_file(folder / inventory_name)) return false;
  Strings entries = split(read_file(folder / inventory_name), '\0');
  // The last one counts the others, which shows a list that was cut short.
  if (entries.back() != std::to_string(entries.size() - 1)) return false;
  entries.pop_back();
  return std::all_of(entries.begin(), entries.end(), [&](const std::string& entry) {
    const std::size_t space = entry.find(' ');
    return state_of(folder / entry.substr(space + 1)) == entry.substr(0, space);
  });
}

}  // namespace

void write_inventory(const Owned& folder) {
  std::string text;
  std::size_t count = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    const bool is_folder = !entry.is_symlink() && entry.is_directory();
    // Python renews its byte code where it may.
    if (is_folder || entry.path().extension() == ".pyc" || entry.path().filename() == Owned::mark)
      continue;
    text += state_of(entry.path()) + ' ' + entry.path().lexically_relative(folder.path()).string() +
            '\0';
    ++count;
  }
  ::syncfs(File(folder.path(), O_RDONLY).descriptor());
  (folder / inventory_name).replace(text + std::to_string(count));
}

bool is_whole(const fs::path& folder) {
  static std::mutex mutex;
  static std::set<fs::path> whole;
  const std::scoped_lock lock(mutex);
  if (!whole.contains(folder) && !matches_inventory(folder)) return false;
  whole.insert(folder);
  return true;
}

}  // namespace wheelgrid
