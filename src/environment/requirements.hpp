#pragma once

#include <string>
#include <vector>

#include "environment/site.hpp"
#include "environment/workspace.hpp"

namespace wheelgrid {

/// The "name==version" of each package in a lock, by its name.
std::map<std::string, std::string> pins_in(const std::string& lock);

/// Locks and installs Python packages with uv, inside the environment that they are for.
class Requirements {
 public:
  /// `uv` is the lock of its layer. Without one, the host's uv is used.
  Requirements(Site& site, const Recipe& recipe, const EnvironmentLock& environment,
               std::optional<CondaLock> uv, Progress& progress)
      : site_(site),
        recipe_(recipe),
        environment_(environment),
        uv_(std::move(uv)),
        progress_(progress) {}

  /// All that decides how `wanted` resolves, as the name of its lock.
  static std::string request(const Recipe& recipe, const EnvironmentLock& environment,
                             const std::vector<Requirement>& wanted);

  /// A requirements file with exact versions and hashes. Keeps the `preferred` ones that fit.
  [[nodiscard]] std::string lock(const std::vector<Requirement>& wanted,
                                 const Strings& preferred) const;

  /// Gives `job` the packages of `lock`. They are installed once and mounted read-only.
  void provide(const std::string& lock, Workspace& job) const;
  /// Lets the scripts of a job call uv.
  void lend_uv(Workspace& workspace) const;

 private:
  void prepare(Workspace& workspace) const;
  void run(Workspace& workspace, const std::string& action) const;

  Site& site_;
  const Recipe& recipe_;
  const EnvironmentLock& environment_;
  std::optional<CondaLock> uv_;
  Progress& progress_;
};

}  // namespace wheelgrid
