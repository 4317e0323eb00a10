#pragma once

#include <map>
#include <string>

#include "base/owned.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {

/// `version` with its public part or its local label replaced, where those are not empty.
/// Throws Error unless the result is a version.
std::string stamped_version(const std::string& version, const std::string& replacement,
                            const std::string& local);

struct Additions {
  Strings requirements;
  std::map<std::string, std::string> files;  // Their text, by their name in the dist-info folder.

  [[nodiscard]] bool empty() const { return requirements.empty() && files.empty(); }
};

/// Writes `wheel` to `destination` as the wheel `name`: the dist-info and data folders, METADATA,
/// WHEEL and RECORD all change together. Other entries are copied without being recompressed, and
/// equal inputs give equal bytes.
void stamp_wheel(const fs::path& wheel, const WheelName& name, const Owned& destination,
                 const Additions& additions = {});

}  // namespace wheelgrid
