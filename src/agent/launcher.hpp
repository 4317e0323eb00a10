#pragma once

#include <optional>

#include "agent/order.hpp"

namespace wheelgrid {

// A launcher is a small file that stands in a compiler's place. Its first line has the kernel run
// the agent, so that a compile costs one static program more, and no shell.

/// `kind` is gcc, clang or nvcc. With no `compiler`, it takes its first argument for that.
/// Toolchain layers hold such files, so a change here needs a new version of their providers.
std::string launcher_text(const std::string& kind, const std::string& compiler = {},
                          const std::string& agent = agent_in_container);

/// What the launchers of one job share. In a job that has none, they only run the compiler.
struct LauncherSettings {
  std::string ccache;  // Empty for a job with no compiler cache.
  std::string cache_folder;
  std::string python_headers;
  CorePool pool;
  FlagPolicy flags;

  void write(const fs::path& job) const;
  static std::optional<LauncherSettings> read(const fs::path& job);
};

/// One call of the launcher `file`. Returns the exit code, unless the compiler takes this process.
int launch(const fs::path& file, Strings arguments, Variables env,
           const fs::path& job = job_mount_point);
/// ccache runs the compiler through this, when it has no result for the very same files.
int compile_for_ccache(const std::string& kind, const Strings& command, Variables env,
                       const fs::path& job = job_mount_point);

/// The variables under which ccache runs: `env` without the project's own settings for it, which
/// must not loosen ours.
Variables ccache_variables(Variables env, const std::string& kind, const LauncherSettings& settings,
                           const fs::path& job, const fs::path& scratch);

}  // namespace wheelgrid
