#pragma once

#include <string>

#include "engine/engines.hpp"

namespace wheelgrid {

/// The folder of one run inside the cache, closed to other users and removed with the object.
/// Making one also clears away the folders and containers of runs that were killed.
class WorkFolder {
 public:
  WorkFolder(const fs::path& cache, const std::string& run, Engines& engines);
  WorkFolder(WorkFolder&&) = delete;
  ~WorkFolder() { remove_tree(path_); }

  [[nodiscard]] const fs::path& cache() const { return cache_; }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path cache_;
  fs::path path_;
  std::optional<FileLock> alive_;
};

}  // namespace wheelgrid
