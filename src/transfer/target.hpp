#pragma once

#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// A place that holds static files, for an index or a cache. Paths are relative to it.
class FileTarget {
 public:
  FileTarget() = default;
  FileTarget(FileTarget&&) = delete;
  virtual ~FileTarget() = default;

  enum class Existing { replace, keep };

  /// How the store records it: absolute, and with no password.
  [[nodiscard]] virtual std::string name() const = 0;
  /// The files at most `depth` levels under `folder`, relative to it. None if it is not there.
  virtual std::set<std::string> list(const std::string& folder, int depth) = 0;
  /// False if there is no such file.
  virtual bool try_fetch(const std::string& path, const fs::path& destination) = 0;
  void fetch(const std::string& path, const fs::path& destination);
  /// Each file appears whole or not at all, in any order.
  virtual void put(const std::map<std::string, fs::path>& files, Existing existing) = 0;
  virtual void remove(const Strings& paths) = 0;
};

bool is_upload_url(const std::string& address);
/// An address without the parts that can hold a password.
std::string public_form(const std::string& address);

struct TargetOptions {
  fs::path scratch;
  bool exclusive = false;  // A folder is locked against others who ask for this.
  bool impatient = false;  // A remote that does not answer is given up within seconds.
  std::stop_token stop;
};

/// A folder, or an rclone remote, written `remote:path`.
std::unique_ptr<FileTarget> open_target(const std::string& address, const TargetOptions& options);

}  // namespace wheelgrid
