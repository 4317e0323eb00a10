#pragma once

#include <map>
#include <string>

#include "environment/requirements.hpp"
#include "resolve/lock_book.hpp"
#include "resolve/sources.hpp"

namespace wheelgrid {

/// Turns recipes into manifests, by locking all that they leave open. Threads may share it.
class Resolver {
 public:
  Resolver(Site& site, LockBook& locks) : site_(site), locks_(locks) {}

  /// `inputs` are the outputs of the recipe's parts.
  Manifest resolve(const Recipe& recipe, const LockedSource& source,
                   const std::map<std::string, std::string>& inputs, Progress& progress);

  /// Locks the environment of `test`, and in it the packages that the test and `wheels` require.
  /// Those that `build` had too keep their version and index, unless the test says otherwise.
  Manifest resolve_test(Manifest test, const std::vector<LocalWheel>& wheels, const Manifest& build,
                        Progress& progress);

  /// Only a running backend can say what else it requires. This remembers its answer for the same
  /// inputs, and returns the manifest with those packages locked too.
  Manifest add_backend_requirements(const Manifest& manifest, const LockedSource& source,
                                    const Strings& more, Progress& progress);

  /// Locks all that a job will want and that does not follow from its inputs.
  void lock_ahead(Step step, const Recipe& recipe, const LockedSource& source, Progress& progress);

  /// The installer for the requirements of a resolved manifest; empty without micromamba.
  /// It only fetches what is locked already, so it is in no key.
  std::optional<CondaLock> uv_for(const Manifest& manifest, Progress& progress);

  /// ccache, which is in no key either. Empty, after one warning, if it cannot be had.
  std::optional<CondaLock> ccache_for(const Manifest& manifest, Progress& progress);

  /// auditwheel and patchelf, for the same machine.
  CondaLock repair_tools_for(const Manifest& manifest, Progress& progress);

 private:
  [[nodiscard]] EnvironmentLock environment_of(const Manifest& manifest) const;
  Manifest with_requirements(Manifest manifest, const LockedSource& source, Progress& progress);
  std::string lock_requirements(const Manifest& manifest, const std::vector<Requirement>& wanted,
                                Progress& progress);

  Site& site_;
  LockBook& locks_;
};

}  // namespace wheelgrid
