#include "job/cache/cache_folder.hpp"

#include <map>
#include <regex>

#include "base/sha256.hpp"
#include "job/cache/inventory.hpp"
#include "store/source/digest_cache.hpp"

namespace wheelgrid {
namespace {

bool holds_only(const fs::path& folder, const char* pattern) {
  const std::vector<fs::path> entries = entries_of(folder);
  const std::regex allowed(pattern);
  return !entries.empty() &&
         std::all_of(entries.begin(), entries.end(), [&](const fs::path& entry) {
           return std::regex_match(entry.filename().string(), allowed);
         });
}

bool was_installed_by_uv(const fs::path& entry) {
  return entry.extension() == ".dist-info" && trim(read_file(entry / "INSTALLER")) == "uv";
}

/// The first release marked nothing, so its entries are known by their names and their content.
bool is_first_release_entry(const fs::path& folder) {
  const std::string kind = folder.parent_path().filename();
  const std::string name = folder.filename();
  if (kind == "toolchains") {
    return std::regex_match(name, std::regex("[a-z]+-[0-9a-f]{16}(-host)?")) &&
           fs::is_directory(folder / "conda-meta") &&
           read_file(folder.string() + ".txt").starts_with("@EXPLICIT\n");
  }
  if (!is_hex(name, 16)) return false;
  if (kind == "requirements") {
    const std::vector<fs::path> entries = entries_of(folder);
    return fs::exists(folder.string() + ".lock") &&
           std::any_of(entries.begin(), entries.end(), was_installed_by_uv);
  }
  if (kind == "ccache") return holds_only(folder, "[0-9a-f]|tmp|lock|CACHEDIR\\.TAG");
  return kind == "failed" && fs::status(folder).permissions() == fs::perms::owner_all &&
         holds_only(folder, "src|cmake");
}

/// Those that went with an entry of the first release.
void discard_first_release_downloads(const fs::path& cache, const std::string& tool) {
  const auto folder =
      tool == "conda"
          ? Owned::folder(
                cache / "conda/pkgs",
                [&](const fs::path&) { return fs::exists(cache / "conda/wheelgrid.lock"); })
          : Owned::folder(cache / "uv/cache",
                          [](const fs::path& path) { return fs::exists(path / "CACHEDIR.TAG"); });
  if (folder) folder->remove();
}

std::uint64_t size_of(const fs::path& entry) {
  if (!fs::is_directory(entry)) return fs::file_size(entry);
  std::uint64_t size = 0;
  for (const auto& file :
       fs::recursive_directory_iterator(entry, fs::directory_options::skip_permission_denied)) {
    if (!file.is_symlink() && file.is_regular_file()) size += file.file_size();
  }
  return size;
}

/// Also removes what killed processes left half discarded, unless `dry_run`.
std::multimap<fs::file_time_type, Owned, std::greater<>> entries_by_use(const fs::path& cache,
                                                                        bool dry_run) {
  std::multimap<fs::file_time_type, Owned, std::greater<>> newest_first;
  for (const std::string kind :
       {"toolchains", "requirements", "sdists", "ccache", "digests", "failed", "downloads"}) {
    for (const fs::path& path : entries_of(cache / kind)) {
      const auto entry = find_cache_entry(path);
      if (!entry) continue;
      if (path.filename().string().starts_with(Owned::discarded)) {
        if (!dry_run) entry->remove();
      } else if (kind != "downloads") {
        newest_first.emplace(fs::last_write_time(path), *entry);
      }
    }
  }
  return newest_first;
}

void discard_entry(const fs::path& cache, const Owned& entry) {
  const std::string kind = entry.path().parent_path().filename();
  std::error_code is_a_file;
  const bool is_marked = fs::exists(entry.path() / Owned::mark, is_a_file);
  entry.discard();
  if (kind != "toolchains" && kind != "requirements") return;
  (is_marked ? discard_downloads : discard_first_release_downloads)(
      cache, kind == "toolchains" ? "conda" : "uv");
  if (kind == "toolchains") discard_downloads(cache, "pieces");
}

}  // namespace

std::optional<Owned> find_cache_entry(const fs::path& path) {
  if (path.parent_path().filename() != "digests")
    return Owned::folder(path, is_first_release_entry);
  return Owned::file(path, [](const fs::path& file) {
    return is_digest(file.filename().native()) && DigestCache::is_sound(file);
  });
}

Owned make_cache_entry(const fs::path& path) {
  return Owned::make_folder(path, is_first_release_entry);
}

fs::path downloads_of(const fs::path& cache, const std::string& tool) {
  return cache / "downloads" / ("wheelgrid-" + tool);
}

void discard_downloads(const fs::path& cache, const std::string& tool) {
  if (const auto folder = Owned::folder(downloads_of(cache, tool))) folder->discard();
}

Strings damaged_cache_entries(const fs::path& cache) {
  Strings names;
  for (const char* kind : {"toolchains", "requirements"}) {
    for (const fs::path& path : entries_of(cache / kind)) {
      // One with a dot is on its way in or out.
      if (!contains(path.filename().string(), '.') && Owned::folder(path) && !is_whole(path))
        names.push_back(path.lexically_relative(cache));
    }
  }
  return names;
}

bool has_work_name(const fs::path& folder) {
  static const std::regex name(
      "([0-9]{8}-[0-9a-f]{12}|doctor|explain|publish|survey|shell)-[0-9a-f]{6,12}");
  return std::regex_match(folder.filename().string(), name);
}

void mark_used(const fs::path& entry) {
  std::error_code of_another_user;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), of_another_user);
}

Trimmed trim_cache(const fs::path& cache, std::chrono::seconds age,
                   std::optional<std::uint64_t> max_size, bool dry_run) {
  Trimmed trimmed;
  if (!fs::exists(cache)) return trimmed;
  // No run can start while this is held.
  const FileLock gate = FileLock::acquire(cache / "work.lock", {});
  for (const fs::path& run : entries_of(cache / "work")) {
    if ((has_work_name(run) || Owned::folder(run)) && FileLock::is_held(run / ".alive"))
      return {.was_busy = true};
  }
  std::uint64_t total = 0;
  for (const auto& [used, entry] : entries_by_use(cache, dry_run)) {
    const bool is_old = used < fs::file_time_type::clock::now() - age;
    const std::uint64_t size = is_old || max_size ? size_of(entry.path()) : 0;
    total += size;
    if (!is_old && total <= max_size.value_or(total)) continue;
    trimmed.entries.push_back(entry.path().lexically_relative(cache));
    trimmed.bytes += size;
    if (!dry_run) discard_entry(cache, entry);
  }
  return trimmed;
}

}  // namespace wheelgrid
