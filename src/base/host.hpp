#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace wheelgrid {

using Variables = std::map<std::string, std::string>;

/// The caller's whole environment.
Variables host_variables();
/// Empty when the variable is not set.
std::string host_variable(const char* name);

std::filesystem::path own_program();
/// The folder of those that come in wheelgrid's wheel. A build with CMake has none.
std::filesystem::path bundled_programs();
/// Looks in `tools/bin` beside this binary, where scripts/setup puts what it fetched, then among
/// the bundled ones, then on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// `$<variable>`, or else `$HOME/<fallback>`. Empty if neither is set.
std::filesystem::path xdg_folder(const char* variable, const char* fallback);

/// Where a test with no image has the `lib` and `bin` of this machine's GPU driver.
constexpr const char* driver_mount_point = "/opt/wheelgrid/driver";

/// Tells this machine from others.
std::string host_identity();

/// What this process may use: its CPU affinity and cgroup limits, not the size of the machine.
int usable_cores();
std::uint64_t usable_memory();

}  // namespace wheelgrid
