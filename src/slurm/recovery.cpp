#include <fmt/core.h>

#include "slurm/client.hpp"
#include "slurm/parcel.hpp"
#include "slurm/slurm.hpp"

namespace wheelgrid {

void recover_slurm_jobs(Store& store, Observer& observer) {
  const auto warn = [&](const std::string& message, const std::string& hint = {}) {
    observer.warning({.message = message, .hint = hint, .severity = Severity::warning});
  };
  std::size_t taken = 0;
  std::size_t cancelled = 0;
  std::error_code error;
  for (const fs::path& folder : entries_of(spool_of(store))) {
    const auto found = Parcel::find(folder);
    if (!found) continue;
    const Parcel& parcel = *found;
    try {
      // A new one may not be locked yet.
      const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
      if (!parcel.has_order() && fs::last_write_time(folder, error) > long_ago) continue;
      const auto dead = FileLock::try_acquire(parcel.lock_file());
      if (!dead) continue;
      if (const auto job = parcel.salvage(store.blobs())) {
        store.record_job(*job);
        ++taken;
      } else if (parcel.has_order() && !parcel.has_result()) {
        SlurmClient::cancel(parcel.job_name());
        ++cancelled;
      }
      parcel.remove();
    } catch (const std::exception& exception) {
      if (as_error(exception).fault() == Fault::disk_full) throw;
      warn(fmt::format("cannot take in {}: {}", folder.string(), exception.what()),
           "it is kept, and the next build tries again; remove that folder to give it up");
    }
  }
  if (taken + cancelled == 0) return;
  warn(fmt::format("a run that died left {} in Slurm: {} finished and taken in, {} cancelled",
                   count_of(taken + cancelled, "job"), taken, cancelled));
}

}  // namespace wheelgrid
