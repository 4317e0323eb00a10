#pragma once

#include <string>

#include "base/owned.hpp"
#include "job/engine/engines.hpp"

namespace wheelgrid {

/// The folder of one run inside the cache, closed to other users and removed with the object.
/// Making one also clears away the folders and containers of runs that were killed.
class WorkFolder {
 public:
  WorkFolder(const fs::path& cache, const std::string& run, Engines& engines);
  WorkFolder(WorkFolder&&) = delete;
  ~WorkFolder() { folder_.remove(); }

  static void remove_dead(const fs::path& cache, Engines& engines);

  [[nodiscard]] const fs::path& cache() const { return cache_; }
  [[nodiscard]] const fs::path& path() const { return folder_.path(); }

 private:
  WorkFolder(fs::path cache, const std::string& run, const FileLock& sweeping);

  fs::path cache_;
  Owned folder_;
  FileLock alive_;
};

}  // namespace wheelgrid
