#pragma once

#include <map>
#include <optional>

#include "store/registry.hpp"

namespace wheelgrid {

/// The blob that each request for packages, an image or a snapshot has resolved to.
class LockTable {
 public:
  /// The start of the requests for snapshots' archives, which only their runs keep alive.
  static constexpr const char* snapshot_request = "snapshot ";

  explicit LockTable(Registry& registry) : registry_(registry) {}

  /// The last one, if it is there. It may be damaged.
  [[nodiscard]] std::optional<std::string> find(const std::string& request) const;
  void record(const std::string& request, const std::string& blob);

  /// Those that a run used, by request.
  [[nodiscard]] std::map<std::string, std::string> pins_of(const std::string& run) const;
  void record_pins(const std::string& run, const std::map<std::string, std::string>& locks);

 private:
  Registry& registry_;
};

}  // namespace wheelgrid
