#include "base/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/files.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"

namespace wheelgrid {
namespace {

Strings words_of(const fs::path& file) {
  return ::access(file.c_str(), R_OK) == 0 ? tokens(read_file(file)) : Strings{};
}

/// This process's cgroups for a controller, with their ancestors, whose limits apply as well.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
  std::vector<fs::path> folders;
  for (const std::string& line : words_of("/proc/self/cgroup")) {
    const Strings fields = split(line, ':');
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && !contains(split(fields[1], ','), controller)) continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / fields[1]);
    for (const std::string& name : tokens(fields[2], "/")) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

Variables host_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::string host_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

fs::path bundled_programs() {
  return own_program().parent_path().parent_path() / "libexec/wheelgrid/bin";
}

std::optional<fs::path> find_program(const std::string& name) {
  auto program = find_on_path(own_program().parent_path() / "tools/bin" / name, {});
  // The system may give its own bubblewrap rights that ours lacks.
  if (!program && name == "bwrap") program = find_on_path(name, host_variable("PATH"));
  if (!program) program = find_on_path(bundled_programs() / name, {});
  if (!program) program = find_on_path(name, host_variable("PATH"));
  return program ? std::optional(fs::absolute(*program)) : std::nullopt;
}

fs::path xdg_folder(const char* variable, const char* fallback) {
  if (fs::path folder = host_variable(variable); folder.is_absolute()) return folder;
  const fs::path home = host_variable("HOME");
  return home.empty() ? home : home / fallback;
}

std::string host_identity() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data() + (' ' + join(words_of("/etc/machine-id"), ""));
}

int usable_cores() {
  cpu_set_t allowed;
  std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
  for (const fs::path& folder : cgroup_folders("cpu")) {
    Strings limit = words_of(folder / "cpu.max");
    append(limit, words_of(folder / "cpu.cfs_quota_us"));
    append(limit, words_of(folder / "cpu.cfs_period_us"));
    if (limit.size() < 2) continue;
    const auto quota = parse_natural(limit[0]);
    const auto period = parse_natural(limit[1]);
    if (quota && period > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  }
  return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

std::uint64_t usable_memory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& folder : cgroup_folders("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      for (const std::string& word : words_of(folder / file)) {
        bytes = std::min(bytes, parse_natural(word).value_or(bytes));
      }
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace wheelgrid
