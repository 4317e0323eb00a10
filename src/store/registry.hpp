#pragma once

#include <functional>

#include "base/clock.hpp"
#include "store/blobs.hpp"
#include "store/database.hpp"

namespace wheelgrid {

/// What the parts of a store have in common: its folder, its blobs and its database.
class Registry {
 public:
  enum class Access { read, write };
  static constexpr const char* file_name = "registry.sqlite";

  /// Reading creates nothing and migrates nothing: a store that is not there is found empty, and
  /// one of an older format is read through a copy in memory.
  Registry(const fs::path& path, Access access, const Clock& dates);

  /// Throws, with the way to recover, if the database has forgotten some of the blobs.
  void check() const;
  /// Gives up what it has forgotten.
  void trust();
  /// For a change that makes blobs worth keeping.
  void commit_with_receipt(const std::function<void()>& change);

  const fs::path folder;
  const Clock& clock;
  Holds holds;
  const Blobs blobs;
  mutable Database database;

 private:
  [[nodiscard]] bool has_only_blobs() const;
  [[nodiscard]] bool knows_receipt(const std::string& id) const;
  void start_receipts();
};

/// Whether `file` lies where the store at `folder` keeps its own. Users may keep other files there.
bool is_store_file(const fs::path& file, const fs::path& folder);

}  // namespace wheelgrid
