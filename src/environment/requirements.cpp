#include "environment/requirements.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/toml.hpp"
#include "environment/conda.hpp"
#include "source/pyproject.hpp"

namespace wheelgrid {
namespace {

Variables uv_settings(const Recipe& recipe) {
  Variables settings = recipe.env;
  std::erase_if(settings, [](const auto& entry) { return !entry.first.starts_with("UV_"); });
  return settings;
}

/// A project that depends on `wanted`: the only form in which uv ties a package to an index.
std::string project_file(const std::vector<Requirement>& wanted) {
  Strings dependencies;
  std::map<std::string, std::string> indexes;
  for (const Requirement& requirement : wanted) {
    const std::string name = requirement_name(requirement.spec);
    dependencies.push_back(toml_quote(requirement.spec));
    // uv takes pre-releases of a package once a specifier names one.
    if (requirement.pre) dependencies.push_back(toml_quote(name + ">=0.dev0"));
    if (!requirement.index.empty()) indexes[name] = requirement.index;
  }
  std::sort(dependencies.begin(), dependencies.end());
  std::string text =
      fmt::format("[project]\nname = 'wheelgrid-job'\nversion = '0'\ndependencies = [{}]\n",
                  join(dependencies, ", "));
  for (const auto& [name, url] : indexes) {
    text += fmt::format(
        "[tool.uv.sources.{0}]\nindex = '{0}'\n[[tool.uv.index]]\nname = '{0}'\nurl = {1}\n", name,
        toml_quote(url));
  }
  return text;
}

}  // namespace

std::map<std::string, std::string> pins_in(const std::string& lock) {
  std::map<std::string, std::string> pins;
  for (const std::string& line : tokens(lock, "\n")) {
    if (line[0] == ' ' || line[0] == '#') continue;
    pins[requirement_name(line)] =
        trim(line.ends_with('\\') ? line.substr(0, line.size() - 1) : line);
  }
  return pins;
}

std::string Requirements::request(const Recipe& recipe, const EnvironmentLock& environment,
                                  const std::vector<Requirement>& wanted) {
  Strings parts = {"requirements",
                   recipe.target.python.name(),
                   name(recipe.target.arch),
                   std::to_string(static_cast<int>(environment.root)),
                   environment.image ? environment.image->id : "",
                   recipe.index_url,
                   project_file(wanted)};
  for (const auto& [name, value] : uv_settings(recipe)) append(parts, {name, toml_quote(value)});
  return join(parts, "\n");
}

void Requirements::lend_uv(Workspace& workspace) const {
  if (uv_) {
    const fs::path layer = Conda(site_.cache, progress_).install("uv", *uv_, true);
    workspace.set("uv", workspace.mount(layer, "uv") / "bin/uv");
  } else if (const auto program = find_program("uv")) {
    workspace.set("uv", workspace.mount(fs::canonical(*program), "uv"));
  } else {
    throw Error("uv, which installs requirements, is not installed",
                "install uv, or micromamba, which fetches it", Fault::unavailable);
  }
}

void Requirements::prepare(Workspace& workspace) const {
  lend_uv(workspace);
  workspace.allow_network(recipe_);
  workspace.pass_secrets(recipe_.secrets);
  workspace.export_variables(uv_settings(recipe_));
  progress_.phase("requirements");
}

void Requirements::run(Workspace& workspace, const std::string& action) const {
  Strings arguments = {action};
  for (const Requirement& requirement : recipe_.requirements) {
    if (!requirement.index.empty()) arguments.push_back("--index=" + requirement.index);
  }
  // torch's indexes also hold a few old versions of common packages, which must not hide the rest.
  if (arguments.size() > 1) arguments.emplace_back("--index-strategy=unsafe-first-match");
  // A job on the host can write to its packages, so they must not be links into uv's cache.
  if (!workspace.in_container()) arguments.emplace_back("--link-mode=copy");
  if (workspace.run("fetch.sh", arguments).ok()) return;
  // In the message and not the log, since every job that wanted this lock gets the same error.
  const std::string said = trim(workspace.read_state("errors"));
  throw Error(trim(fmt::format("uv could not {} the requirements\n{}", action, said)),
              "check `requires` in the matrix and what the project itself requires, and that the "
              "package index can be reached");
}

std::string Requirements::lock(const std::vector<Requirement>& wanted,
                               const Strings& preferred) const {
  Workspace workspace(site_, recipe_, environment_, progress_);
  prepare(workspace);
  progress_.note("locking the requirements");
  fs::create_directories(site_.cache / "uv");
  workspace.set("uv_cache", workspace.mount(site_.cache / "uv", "uv-cache", true));
  Strings prereleases;
  for (const Requirement& requirement : wanted) {
    if (requirement.pre) prereleases.push_back(requirement_name(requirement.spec));
  }
  workspace.set("prereleases", join(prereleases, " "));
  workspace.add_file("pyproject.toml", project_file(wanted));
  workspace.add_file("preferences.txt", join(preferred, "\n"));
  run(workspace, "lock");
  return workspace.read_state("lock");
}

void Requirements::provide(const std::string& lock, Workspace& job) const {
  if (trim(lock).empty()) return;
  const std::string name = sha256(request(recipe_, environment_, {}) + lock).substr(0, 16);
  // Scripts name their Python by path, which only containers have in common.
  const fs::path folder =
      job.in_container() ? site_.cache / "requirements" / name : job.on_host("requirements");
  const FileLock exclusive = FileLock::acquire(folder.string() + ".lock", progress_.stop());
  if (!fs::exists(folder)) {
    Workspace workspace(site_, recipe_, environment_, progress_);
    prepare(workspace);
    progress_.note("installing the requirements");
    // Beside uv's cache, in one mount, so that gigabytes of torch are hard links and not copies.
    const TemporaryFolder staging(site_.cache / "uv");
    const fs::path cache = workspace.mount(site_.cache / "uv", "uv-cache", true);
    workspace.set("uv_cache", cache);
    workspace.set("target", cache / staging.path().filename());
    // On the host, install with the very venv that the scripts will run in.
    if (!job.in_container()) workspace.set("job", job.in_job(""));
    workspace.add_file("requirements.txt", lock);
    run(workspace, "install");
    if (job.in_container()) ::syncfs(File(staging.path(), O_RDONLY).descriptor());
    fs::rename(staging.path(), folder);
  }
  job.set("requirements", job.mount(folder, "requirements"));
}

}  // namespace wheelgrid
