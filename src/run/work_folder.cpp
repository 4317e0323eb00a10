#include "run/work_folder.hpp"

namespace wheelgrid {

WorkFolder::WorkFolder(const fs::path& cache, const std::string& run, Engines& engines) {
  fs::create_directories(cache / "work");
  cache_ = fs::canonical(cache);
  path_ = cache_ / "work" / run;
  // Without this, a folder that another run has made but not yet locked would pass for dead.
  const FileLock sweeping = FileLock::acquire(cache_ / "work.lock", {});
  for (const auto& entry : fs::directory_iterator(cache_ / "work")) {
    try {
      if (const auto dead = FileLock::try_acquire(entry.path() / ".alive")) {
        engines.remove_containers(entry.path().filename());
        remove_tree(entry.path());
      }
    } catch (const std::exception&) {
      // Another user's, or just now removed by its own run.
      continue;
    }
  }
  alive_.emplace(FileLock::acquire(path_ / ".alive", {}));
  fs::permissions(path_, fs::perms::owner_all);
}

}  // namespace wheelgrid
