#include "environment/cache_folder.hpp"

#include <map>

#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

std::vector<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  return {fs::directory_iterator(folder), fs::directory_iterator()};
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

/// Out of sight first, so that no run ever finds half a toolchain.
void discard(const fs::path& cache, const fs::path& entry) {
  if (!fs::exists(entry)) return;
  fs::create_directories(cache / "trash");
  fs::rename(entry, cache / "trash" / random_hex(16));
}

}  // namespace

void mark_used(const fs::path& entry) {
  std::error_code of_another_user;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), of_another_user);
}

Trimmed trim_cache(const fs::path& cache, std::chrono::seconds age,
                   std::optional<std::uint64_t> max_size, bool dry_run) {
  Trimmed trimmed;
  // No run can start while this is held.
  std::optional<FileLock> gate = FileLock::acquire(cache / "work.lock", {});
  for (const fs::path& run : entries_of(cache / "work")) {
    if (FileLock::is_held(run / ".alive")) return {.was_busy = true};
  }
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const char* kind : {"toolchains", "requirements", "ccache", "digests", "failed"}) {
    for (const fs::path& entry : entries_of(cache / kind)) {
      if (!entry.has_extension()) newest_first.emplace(fs::last_write_time(entry), entry);
    }
  }
  std::uint64_t total = 0;
  for (const auto& [used, entry] : newest_first) {
    const bool is_old = used < fs::file_time_type::clock::now() - age;
    const std::uint64_t size = is_old || max_size ? size_of(entry) : 0;
    total += size;
    if (!is_old && total <= max_size.value_or(total)) continue;
    trimmed.entries.push_back(entry.lexically_relative(cache));
    trimmed.bytes += size;
    if (dry_run) continue;
    discard(cache, entry);
    // The downloads hold hard links to the same files.
    if (entry.parent_path().filename() == "toolchains") discard(cache, cache / "conda/pkgs");
    if (entry.parent_path().filename() == "requirements") discard(cache, cache / "uv");
  }
  gate.reset();
  if (!dry_run) remove_tree(cache / "trash");
  return trimmed;
}

}  // namespace wheelgrid
