#include "store/collect.hpp"

#include <algorithm>

namespace wheelgrid {
namespace {

std::uint64_t size_needed(Store& store, const std::string& cutoff) {
  store.mark_needed(cutoff);
  std::uint64_t total = 0;
  store.visit_needed([&](const std::string& digest) {
    std::error_code missing;
    const std::uintmax_t size = fs::file_size(store.blobs().path(digest), missing);
    if (!missing) total += size;
  });
  return total;
}

/// The earliest cutoff, from the request's on, under which the store is small enough.
std::string choose_cutoff(Store& store, const CollectRequest& request) {
  if (!request.max_size) return request.cutoff;
  Strings cutoffs = {request.cutoff};
  // The letter sorts after the time itself, so that the run falls before it.
  for (const RunRecord& run : store.runs())
    cutoffs.push_back(std::max(run.started + 'z', request.cutoff));
  std::sort(cutoffs.begin(), cutoffs.end());
  return *std::partition_point(cutoffs.begin(), cutoffs.end() - 1, [&](const std::string& cutoff) {
    return size_needed(store, cutoff) > *request.max_size;
  });
}

/// What killed processes were writing, and the wheels that failed their audit long ago.
void remove_leftovers(const fs::path& store) {
  const auto now = fs::file_time_type::clock::now();
  for (const auto& [folder, days] : {std::pair("incoming", 1), std::pair("rejected", 30)}) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(store / folder, error)) {
      const auto written = fs::last_write_time(entry.path(), error);
      if (!error && written < now - std::chrono::days(days)) remove_tree(entry.path());
    }
  }
}

}  // namespace

Collected collect_garbage(Store& store, const CollectRequest& request) {
  if (!request.dry_run) store.close_dead_runs();
  const Holds::Freeze freeze(store.folder());
  const std::string cutoff = choose_cutoff(store, request);
  if (!request.dry_run) store.expire(cutoff);
  store.mark_needed(cutoff);

  Collected collected;
  Strings garbage;
  fs::create_directories(store.folder() / "blobs");
  for (const auto& entry : fs::recursive_directory_iterator(store.folder() / "blobs")) {
    if (!entry.is_regular_file()) continue;
    const std::string digest = entry.path().filename();
    const bool stays = store.is_needed(digest) || freeze.held.contains(digest);
    (stays ? collected.bytes_left : collected.bytes) += entry.file_size();
    if (!stays) garbage.push_back(digest);
  }
  std::sort(garbage.begin(), garbage.end());
  collected.files = garbage.size();
  store.visit_artifacts({}, [&](const std::vector<Artifact>& page) {
    for (const Artifact& artifact : page) {
      if (std::binary_search(garbage.begin(), garbage.end(), artifact.sha256))
        collected.artifacts.push_back(artifact);
    }
  });
  if (request.dry_run) return collected;
  // Rows first: a crash then strands a file, and leaves no row without one.
  store.forget_blobs(garbage);
  for (const std::string& digest : garbage) fs::remove(store.blobs().path(digest));
  remove_leftovers(store.folder());
  return collected;
}

}  // namespace wheelgrid
