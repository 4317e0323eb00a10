#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "store/source/digest_cache.hpp"
#include "store/source/snapshot.hpp"

namespace wheelgrid {

/// `name` under `folder`, where either may be ".".
std::string inside(const std::string& folder, const std::string& name);

/// Collects the files under one root, and never follows a link.
class Lister {
 public:
  /// `digests` is the file of a DigestCache.
  Lister(const fs::path& root, const std::vector<fs::path>& excluded, fs::path digests,
         Progress& progress);

  /// `pristine`: an unpacked archive, which has no leftovers.
  void add_folder(const std::string& folder, bool pristine);
  void add_checkout(const std::string& folder);
  /// Sorted by path.
  std::vector<SourceEntry> finish();

 private:
  [[nodiscard]] bool is_excluded(const std::string& path) const;
  bool lies_behind_link(const std::string& path);
  void add_listed(const std::string& path);
  /// Adds a file or a link. False for a folder.
  bool add_file(const std::string& path);

  std::string root_;  // Ends in a slash. Text, since paths are slow for thousands of files.
  Strings excluded_;  // Relative to the root.
  DigestCache digests_;
  Progress& progress_;
  std::vector<SourceEntry> entries_;
  std::unordered_map<std::string, bool> folder_is_link_;
};

}  // namespace wheelgrid
