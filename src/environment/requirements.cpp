#include "environment/requirements.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/toml.hpp"
#include "environment/cache_folder.hpp"
#include "environment/conda.hpp"
#include "environment/inventory.hpp"
#include "environment/scripts.hpp"
#include "source/pyproject.hpp"

namespace wheelgrid {
namespace {

Variables uv_settings(const Recipe& recipe) {
  Variables settings = recipe.env;
  std::erase_if(settings, [](const auto& entry) { return !entry.first.starts_with("UV_"); });
  return settings;
}

/// A project that depends on `wanted`: the only form in which uv ties a package to an index.
std::string project_file(const std::vector<Requirement>& wanted,
                         const std::vector<LocalWheel>& wheels = {}) {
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
  for (const LocalWheel& wheel : wheels) {
    indexes.erase(wheel.project);
    text += fmt::format("[tool.uv.sources.{}]\npath = {}\n", toml_quote(wheel.project),
                        toml_quote(wheel.file));
  }
  for (const auto& [name, url] : indexes) {
    text += fmt::format(
        "[tool.uv.sources.{0}]\nindex = '{0}'\n[[tool.uv.index]]\nname = '{0}'\nurl = {1}\n", name,
        toml_quote(url));
  }
  return text;
}

Error uv_failure(const char* action, const Workspace& workspace) {
  // In the message and not the log, since every job that wanted this lock gets the same error.
  return Error(trim(fmt::format("uv could not {} the requirements\n{}", action,
                                trim(workspace.read_state("errors")))),
               "check `requires` in the matrix and what the project itself requires, and that the "
               "package index can be reached");
}

fs::path uv_lock_file(const fs::path& cache) {
  const fs::path downloads = downloads_of(cache, "uv");
  fs::create_directories(downloads.parent_path());
  return downloads.string() + ".lock";
}

bool names_source_by_url(const std::string& lock) {
  const auto pins = pins_in(lock);
  return std::any_of(pins.begin(), pins.end(), [](const auto& pin) {
    return contains(pin.second, '@') && pin.second.find(".whl") == std::string::npos;
  });
}

/// Large files become read-only hard links, since torch has gigabytes of them.
void copy_packages(const fs::path& from, const fs::path& to) {
  constexpr std::uintmax_t large = 1U << 20U;
  fs::create_directories(to);
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    const fs::path name = entry.path().lexically_relative(from);
    if (name == Owned::mark || name == inventory_name || name == ".lock") continue;
    const fs::path copy = to / name;
    if (fs::exists(fs::symlink_status(copy))) continue;
    if (entry.is_symlink()) {
      fs::copy_symlink(entry.path(), copy);
    } else if (entry.is_directory()) {
      fs::create_directory(copy);
    } else {
      std::error_code of_another_user;
      const bool is_large = entry.file_size() >= large;
      if (is_large)
        fs::permissions(entry.path(), fs::perms(0222), fs::perm_options::remove, of_another_user);
      if (is_large && !of_another_user) fs::create_hard_link(entry.path(), copy, of_another_user);
      if (!is_large || of_another_user) fs::copy_file(entry.path(), copy);
    }
  }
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

bool Requirements::run(Workspace& workspace, const std::string& action) const {
  Strings arguments = {action};
  for (const Requirement& requirement : recipe_.requirements) {
    if (!requirement.index.empty()) arguments.push_back("--index=" + requirement.index);
  }
  // torch's indexes also hold a few old versions of common packages, which must not hide the rest.
  if (arguments.size() > 1) arguments.emplace_back("--index-strategy=unsafe-first-match");
  // A job on the host can write to its packages, so they must not be links into uv's cache.
  if (!workspace.in_container()) arguments.emplace_back("--link-mode=copy");
  return workspace.run("fetch.sh", arguments).ok();
}

std::string Requirements::lock(const std::vector<Requirement>& wanted, const Strings& preferred,
                               const std::vector<LocalWheel>& wheels) const {
  Workspace workspace(site_, recipe_, environment_, progress_);
  prepare(workspace);
  progress_.note("locking the requirements");
  const FileLock in_use = FileLock::share(uv_lock_file(site_.cache));
  const Owned downloads = make_cache_entry(downloads_of(site_.cache, "uv"));
  workspace.set("uv_cache", workspace.mount(downloads.path(), "uv-cache", true));
  Strings at_hand;
  std::vector<LocalWheel> in_job = wheels;
  for (LocalWheel& wheel : in_job) {
    site_.store.blobs().copy_out(wheel.sha256, workspace.owned(wheel.file));
    wheel.file = workspace.in_job(wheel.file);
    at_hand.push_back(wheel.project);
  }
  workspace.set("at_hand", join(at_hand, " "));
  Strings prereleases;
  for (const Requirement& requirement : wanted) {
    if (requirement.pre) prereleases.push_back(requirement_name(requirement.spec));
  }
  workspace.set("prereleases", join(prereleases, " "));
  workspace.add_file("pyproject.toml", project_file(wanted, in_job));
  workspace.add_file("preferences.txt", join(preferred, "\n"));
  if (!run(workspace, "lock")) throw uv_failure("lock", workspace);
  return workspace.read_state("lock");
}

void Requirements::provide(const std::string& lock, Workspace& job) const {
  if (pins_in(lock).empty()) return;
  job.set("requirements", job.mount(install(lock, "target", job), "requirements"));
}

void Requirements::provide_in_venv(const std::string& lock, Workspace& job) const {
  if (pins_in(lock).empty()) return;
  const fs::path folder = install(lock, "prefix", job);
  mark_used(folder);
  copy_packages(folder, job.on_host("venv"));
}

fs::path Requirements::install(const std::string& lock, const std::string& layout,
                               Workspace& job) const {
  // Wheels serve every toolchain. Once anything is built, the result is that toolchain's alone,
  // and so is uv's cache, which keeps built wheels and their build folders.
  const Recipe tools{.target = recipe_.target,
                     .max_gcc = recipe_.max_gcc,
                     .max_clang = recipe_.max_clang,
                     .container_args = recipe_.container_args,
                     .toolchain = recipe_.toolchain};
  const Install from_wheels{lock, layout};
  const Install from_source{
      lock, layout,
      sha256(driver_digest() + serialize(environment_) + serialize(tools)).substr(0, 16)};
  const bool is_built_before = job.in_container() && fs::exists(folder_of(from_source, job));
  if (!is_built_before && !names_source_by_url(lock) && try_install(from_wheels, job))
    return folder_of(from_wheels, job);
  std::ignore = try_install(from_source, job);
  return folder_of(from_source, job);
}

fs::path Requirements::folder_of(const Install& install, const Workspace& job) const {
  // Scripts name their Python by path, which only containers have in common.
  if (!job.in_container()) return job.on_host("requirements");
  const Strings parts = {request(recipe_, environment_, {}), install.lock, install.layout,
                         install.toolchain};
  return site_.cache / "requirements" / sha256(join(parts, "\n")).substr(0, 16);
}

void Requirements::discard_damaged(const fs::path& folder, const Install& install) const {
  progress_.warn("the cached requirements are damaged, and are installed again", {});
  const FileLock alone = FileLock::acquire(uv_lock_file(site_.cache), progress_.stop());
  if (install.toolchain.empty()) {
    discard_downloads(site_.cache, "uv");
  } else {
    make_cache_entry(site_.cache / "sdists" / install.toolchain).discard();
  }
  make_cache_entry(folder).discard();
}

bool Requirements::try_install(const Install& install, Workspace& job) const {
  const fs::path folder = folder_of(install, job);
  const FileLock exclusive = FileLock::acquire(folder.string() + ".lock", progress_.stop());
  if (is_whole(folder)) return true;
  if (fs::exists(folder)) discard_damaged(folder, install);

  const bool may_build = !install.toolchain.empty();
  Workspace workspace(site_, recipe_, environment_, progress_);
  prepare(workspace);
  progress_.note(may_build ? "building the requirements that have no wheel"
                           : "installing the requirements");
  const FileLock in_use = FileLock::share(uv_lock_file(site_.cache));
  const Owned downloads = make_cache_entry(may_build ? site_.cache / "sdists" / install.toolchain
                                                     : downloads_of(site_.cache, "uv"));
  // Beside uv's cache, in one mount, so that gigabytes of torch are hard links and not copies.
  const TemporaryFolder staging(downloads.path());
  const fs::path cache = workspace.mount(downloads.path(), "uv-cache", true);
  workspace.set("uv_cache", cache);
  workspace.set("layout", install.layout);
  workspace.set("target", cache / staging.path().filename());
  // On the host, install with the very venv that the scripts will run in.
  if (!job.in_container()) workspace.set("job", job.in_job(""));
  workspace.add_file("requirements.txt", install.lock);
  if (!run(workspace, may_build ? "install" : "install-wheels")) {
    if (may_build) throw uv_failure("install", workspace);
    return false;
  }
  if (job.in_container()) {
    (staging / Owned::mark).write({});
    write_inventory(staging);
  }
  staging.move_to(Owned::vacant(folder));
  return true;
}

}  // namespace wheelgrid
