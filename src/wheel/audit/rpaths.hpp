#pragma once

#include <map>
#include <string>

#include "model/finishing.hpp"
#include "wheel/audit/contents.hpp"

namespace wheelgrid {

/// Whether an RPATH leads into a job, a toolchain, /tmp or a home.
bool is_build_folder(const std::string& rpath);

/// The RPATHs that a repair sets before auditwheel runs, by the path of each library to change.
/// They lead to the wheel's own libraries, which auditwheel would else look for outside, and into
/// no build folder.
std::map<std::string, Strings> repaired_rpaths(const WheelContents& wheel,
                                               const AuditSettings& settings);

}  // namespace wheelgrid
