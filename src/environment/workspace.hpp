#pragma once

#include <string>

#include "environment/site.hpp"
#include "model/manifest.hpp"

namespace wheelgrid {

/// One container's private folder, with a locked environment mounted around it.
/// The folder goes, with all that the job wrote, when the object does.
class Workspace {
 public:
  /// Installs the layers and pulls the image, where they are not here yet.
  Workspace(Site& site, const Recipe& recipe, const EnvironmentLock& environment,
            Progress& progress);

  [[nodiscard]] bool in_container() const { return job_.root != Root::host; }

  /// A path in the job's writable folder, as the host and as the job see it.
  [[nodiscard]] fs::path on_host(const fs::path& name) const;
  [[nodiscard]] Owned owned(const fs::path& name) const { return folder_ / "job" / name; }
  [[nodiscard]] fs::path in_job(const fs::path& name) const { return inside_ / name; }

  /// Shows `source` to the job under /opt/wheelgrid, and returns the path that the job must use.
  fs::path mount(const fs::path& source, const std::string& name, bool writable = false);
  /// Gives the job's scripts a shell variable, which their children do not inherit.
  void set(const std::string& name, const std::string& value);
  /// Adds a read-only file beside the job's scripts.
  void add_file(const std::string& name, std::string_view text) const;
  /// Variables that win over those of the toolchain.
  void export_variables(const Variables& variables);
  /// Passes on those of the caller's variables that are set.
  void pass_secrets(const Strings& names);
  /// A variable for the job's scripts that no command line or file shows.
  void set_hidden(const std::string& name, const std::string& value) {
    job_.hidden_env[name] = value;
  }
  void allow_network(const Recipe& recipe);
  void attach_terminal() { job_.attached = true; }
  void pass_gpus(std::vector<Gpu> gpus) { job_.gpus = std::move(gpus); }

  /// Runs one of the built-in scripts. Throws if it reports that the toolchain is wrong.
  ContainerResult run(const std::string& script, const Strings& arguments = {},
                      const Bounds& bounds = {});
  /// What the scripts wrote to `state/<name>`; empty if nothing. Follows no link.
  [[nodiscard]] std::string read_state(const std::string& name) const;

 private:
  void choose_engine(Site& site, const Recipe& recipe, const EnvironmentLock& environment);
  void describe_cell(const Recipe& recipe);

  Progress& progress_;
  fs::path cache_;

  TemporaryFolder folder_;
  Engine* engine_ = nullptr;
  ContainerJob job_;
  fs::path inside_;
  fs::path scripts_;
  std::string settings_;
  std::string exports_;
};

}  // namespace wheelgrid
