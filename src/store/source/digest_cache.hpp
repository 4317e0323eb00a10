#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace wheelgrid {

/// Remembers the digests of a source's files between runs, so that an unchanged one is not read.
/// A file counts as unchanged by its inode, size and both times; no program can set the ctime back.
class DigestCache {
 public:
  /// A file that is missing or damaged, like an empty path, gives an empty cache.
  explicit DigestCache(fs::path file);
  /// Whether `file` is as `save` wrote it.
  static bool is_sound(const fs::path& file);

  std::string digest_of(const std::string& path, const struct stat& status);
  /// Keeps the files that were asked for, and forgets the rest.
  void save();

 private:
  struct Entry {
    std::array<std::uint64_t, 5> identity;
    std::array<char, 64> digest;
    bool operator<(const Entry& other) const { return identity < other.identity; }
  };

  fs::path file_;
  std::time_t settled_before_;
  std::vector<Entry> known_;  // Sorted.
  std::vector<Entry> seen_;
  bool learned_ = false;
};

}  // namespace wheelgrid
