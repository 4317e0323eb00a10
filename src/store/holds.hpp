#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/files.hpp"

namespace wheelgrid {

/// The blobs that this process has used. A collection spares them for as long as it lives, since
/// rows that name them may still be to come.
class Holds {
 public:
  explicit Holds(const fs::path& store);
  Holds(Holds&&) = delete;
  ~Holds();

  /// Call it before looking for the blob. Waits while a collection runs.
  void add(const std::string& digest);

  /// No collection runs while the result lives.
  [[nodiscard]] FileLock keep_collections_out() const { return FileLock::share(gate_); }

  /// While this lives, no process can add a hold.
  struct Freeze {
    explicit Freeze(const fs::path& store);
    FileLock lock;
    std::set<std::string> held;
  };

 private:
  fs::path gate_;
  fs::path file_;
  std::mutex mutex_;
  std::optional<FileLock> alive_;
  std::set<std::string> held_;
};

}  // namespace wheelgrid
