#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/owned.hpp"
#include "model/manifest.hpp"
#include "store/holds.hpp"

namespace wheelgrid {

/// Read-only files, addressed by the SHA-256 of their bytes.
///
/// A blob is synced and renamed into place before `put` returns, and only then may a row name it.
/// A crash can therefore strand a file, but cannot leave a row without one. Putting the same bytes
/// again repairs a damaged blob. Threads and processes may share the folder.
class Blobs {
 public:
  /// With `holds`, each blob that is asked for is safe from collection.
  explicit Blobs(fs::path store, Holds* holds = nullptr)
      : store_(std::move(store)), holds_(holds) {}

  enum class Health { intact, missing, damaged };

  /// Stores what `produce` writes. The result has no name.
  [[nodiscard]] StoredFile put(const std::function<void(const Sink&)>& produce) const;
  [[nodiscard]] StoredFile put_file(const fs::path& file) const;
  /// Returns the digest.
  [[nodiscard]] std::string put_text(std::string_view text) const;

  /// Where a copy of a wheel that failed its audit lies, until a collection finds it old.
  [[nodiscard]] fs::path rejected_path(const std::string& digest, const fs::path& name) const {
    return store_ / "rejected" / digest.substr(0, 16) / name;
  }
  [[nodiscard]] fs::path path(const std::string& digest) const;
  [[nodiscard]] bool has(const std::string& digest) const;
  /// Reads the whole blob.
  [[nodiscard]] Health check(const std::string& digest) const;
  [[nodiscard]] bool intact(const std::string& digest) const {
    return check(digest) == Health::intact;
  }
  /// Throws unless the blob is intact.
  [[nodiscard]] std::string read(const std::string& digest) const;
  /// `destination` appears whole or not at all. Throws unless the blob is intact.
  void copy_out(const std::string& digest, const Owned& destination) const;

  /// Passes on the digest of each blob, until `each` returns false.
  void visit(const std::function<bool(const std::string&)>& each) const;
  [[nodiscard]] bool is_empty() const;

 private:
  void stream(const std::string& digest, const Sink& sink) const;

  fs::path store_;
  Holds* holds_;
};

}  // namespace wheelgrid
