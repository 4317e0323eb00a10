#include "store/live_runs.hpp"

#include "base/error.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

bool has_run_lock(const fs::path& folder) { return fs::is_empty(folder / ".alive"); }

}  // namespace

Owned LiveRuns::make_folder(const std::string& run) const {
  return Owned::make_folder(path_of(run), has_run_lock);
}

Owned LiveRuns::folder(const std::string& run) const {
  if (auto folder = Owned::folder(path_of(run), has_run_lock)) return *folder;
  throw Error(path_of(run).string() + " is gone");
}

fs::path LiveRuns::log_file(const std::string& run, const std::string& job_name) const {
  return path_of(run) / (sha256(job_name).substr(0, 16) + ".log");
}

bool LiveRuns::is_alive(const std::string& run) const {
  return FileLock::is_held(path_of(run) / ".alive");
}

void LiveRuns::request_stop(const std::string& run, const std::string& why) const {
  try {
    (folder(run) / ".stop").replace(why);
  } catch (const Error&) {
    if (is_alive(run)) throw;
  }
}

std::string LiveRuns::stop_request(const std::string& run) const {
  const fs::path file = path_of(run) / ".stop";
  return fs::exists(file) ? read_file(file) : "";
}

}  // namespace wheelgrid
