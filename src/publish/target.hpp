#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// A place that serves static files. Paths are relative to it.
class IndexTarget {
 public:
  IndexTarget() = default;
  IndexTarget(IndexTarget&&) = delete;
  virtual ~IndexTarget() = default;

  /// How the store records it: absolute, and with no password.
  [[nodiscard]] virtual std::string name() const = 0;
  /// The files at most `depth` levels under `folder`, relative to it. None if it is not there.
  virtual std::set<std::string> list(const std::string& folder, int depth) = 0;
  virtual void fetch(const std::string& path, const fs::path& destination) = 0;
  /// Each file appears whole or not at all, in any order.
  virtual void put(const std::map<std::string, fs::path>& files) = 0;
  virtual void remove(const Strings& paths) = 0;
};

bool is_upload_url(const std::string& address);
/// An address without the parts that can hold a password.
std::string public_form(const std::string& address);

/// A folder, which is locked unless `read_only`; or an rclone remote, written `remote:path`.
std::unique_ptr<IndexTarget> open_target(const std::string& address, bool read_only,
                                         const fs::path& scratch);

}  // namespace wheelgrid
