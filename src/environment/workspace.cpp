#include "environment/workspace.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "environment/cache_folder.hpp"
#include "environment/conda.hpp"
#include "environment/layers.hpp"
#include "environment/network.hpp"
#include "environment/scripts.hpp"
#include "source/snapshot.hpp"

namespace wheelgrid {

Workspace::Workspace(Site& site, const Recipe& recipe, const EnvironmentLock& environment,
                     Progress& progress)
    : progress_(progress),
      cache_(site.cache),
      folder_(site.work),
      job_{.run = site.work.filename(), .root = environment.root, .machine = environment.machine} {
  if (recipe.target.arch != environment.machine) job_.emulated = recipe.target.arch;
  choose_engine(site, recipe, environment);
  for (const char* name : {"job/state", "job/home", "job/tmp", "scripts"}) {
    fs::create_directories(folder_.path() / name);
  }
  inside_ = in_container() ? "/wheelgrid" : folder_.path() / "job";
  job_.mounts.push_back({folder_.path() / "job", inside_, true});
  write_scripts(folder_.path() / "scripts");
  scripts_ = mount(folder_.path() / "scripts", "scripts");
  set("job", inside_);
  describe_cell(recipe);

  const Conda conda(site.cache, progress);
  for (const std::string role : {"base", "python", "compiler", "sdk", "repair"}) {
    const auto layer = environment.layers.find(role);
    set(role + "_layer", layer == environment.layers.end()
                             ? fs::path()
                             : mount(conda.install(role, layer->second, in_container()), role));
  }

  if (job_.root == Root::bare) job_.links = bare_root_links(environment.machine);
  if (job_.root == Root::bare || job_.root == Root::system) {
    // On disk: a tmpfs would count the compilers' temporary files as memory.
    fs::create_directory(folder_.path() / "tmp");
    job_.mounts.push_back({folder_.path() / "tmp", "/tmp", true});
    job_.env["PATH"] = "/usr/local/bin:/usr/bin:/bin";
  }
  if (engine_->name() == "sandbox") {
    add_file("passwd", "builder:x:1000:1000::/wheelgrid/home:/bin/sh\n");
    add_file("group", "builder:x:1000:\n");
    for (const std::string name : {"passwd", "group"}) {
      job_.mounts.push_back({folder_.path() / "scripts" / name, "/etc/" + name});
    }
  }
  if (!in_container()) job_.env = {{"PATH", host_variable("PATH")}, {"TMPDIR", in_job("tmp")}};
}

void Workspace::choose_engine(Site& site, const Recipe& recipe,
                              const EnvironmentLock& environment) {
  if (!environment.image) {
    engine_ = &site.engines.for_root(environment.root);
    return;
  }
  const ImageLock& image = *environment.image;
  ImageEngine& engine = site.engines.for_image(image.id, job_.machine, progress_.stop());
  engine_ = &engine;
  job_.image = image.id;
  job_.engine_arguments = recipe.container_args;
  if (engine.find_image(image.id, job_.machine, progress_.stop())) return;
  if (image.digest.empty()) {
    throw Error(fmt::format("the image that {} was locked to is gone", recipe.image),
                "--refresh locks the one that has the name now");
  }
  job_.image = engine.pull(image.digest, job_.machine, progress_).id;
}

void Workspace::describe_cell(const Recipe& recipe) {
  const Target& target = recipe.target;
  const bool is_gcc = target.compiler.family == Compiler::Family::gcc;
  set("arch", name(target.arch));
  set("emulated", job_.emulated ? "yes" : "");
  set("in_image", job_.root == Root::image ? "yes" : "");
  set("python_version", target.python.name());
  set("compiler_family", target.compiler.family_name());
  set("has_compiler", recipe.toolchain.compiler == Origin::none ? "" : "yes");
  set("compiler_major", std::to_string(target.compiler.major));
  set("compiler_max", std::to_string(is_gcc ? recipe.max_gcc : recipe.max_clang));
  set("accel_kind", target.accel.kind_name());
  set("accel_version", target.accel.series());
  set("accel_from_conda", recipe.toolchain.accel == Origin::conda ? "yes" : "");
  set("has_packages", recipe.packages.empty() ? "" : "yes");
  set("requirements", "");
  set("ccache", "");
  export_variables({{"SOURCE_DATE_EPOCH", std::to_string(source_date_epoch)}});
}

fs::path Workspace::on_host(const fs::path& name) const { return folder_.path() / "job" / name; }

fs::path Workspace::mount(const fs::path& source, const std::string& name, bool writable) {
  if (is_within(source, cache_)) mark_used(source);
  if (!in_container()) return source;
  job_.mounts.push_back({source, layer_mount_point(name), writable});
  return job_.mounts.back().target;
}

void Workspace::set(const std::string& name, const std::string& value) {
  settings_ += fmt::format("wg_{}={}\n", name, shell_quote(value));
}

void Workspace::add_file(const std::string& name, std::string_view text) const {
  (folder_ / "scripts" / name).write(text);
}

void Workspace::export_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    exports_ += fmt::format("export {}={}\n", name, shell_quote(value));
  }
}

void Workspace::pass_secrets(const Strings& names) {
  for (const auto& [name, value] : host_variables()) {
    if (contains(names, name)) job_.hidden_env[name] = value;
  }
}

void Workspace::allow_network(const Recipe& recipe) {
  job_.network = true;
  NetworkSettings settings = host_network_settings(in_container());
  mount_local_index(recipe.index_url, settings.mounts);
  for (const Requirement& requirement : recipe.requirements) {
    mount_local_index(requirement.index, settings.mounts);
  }
  // Renamed on the way, since an engine's client would itself obey the paths meant for the job.
  Strings names;
  for (const auto& [name, value] : settings.variables) {
    job_.hidden_env["WHEELGRID_HOST_" + name] = value;
    if (name.find_first_of(" \t\n$`;&|<>()'\"\\{}") == std::string::npos) names.push_back(name);
  }
  set("host_variables", join(names, " "));
  if (in_container()) {
    job_.mounts.insert(job_.mounts.end(), settings.mounts.begin(), settings.mounts.end());
  }
  if (!recipe.index_url.empty()) {
    export_variables({{"PIP_INDEX_URL", recipe.index_url}, {"UV_DEFAULT_INDEX", recipe.index_url}});
  }
}

ContainerResult Workspace::run(const std::string& script, const Strings& arguments,
                               const Bounds& bounds) {
  add_file("settings.sh", settings_);
  add_file("exports.sh", exports_);
  job_.argv = {"/bin/sh", scripts_ / script};
  append(job_.argv, arguments);
  job_.bounds = bounds;
  const ContainerResult result = engine_->run(job_, progress_.sink(), progress_.stop());
  if (const Strings fault = tokens(read_state("toolchain-fault"), "\n"); !fault.empty()) {
    throw Error(fault.front(), fault.size() > 1 ? fault.back() : "");
  }
  return result;
}

std::string Workspace::read_state(const std::string& name) const {
  constexpr std::uintmax_t largest = 16U << 20U;
  const fs::path file = on_host("state") / name;
  const bool plain = fs::is_directory(fs::symlink_status(file.parent_path())) &&
                     fs::is_regular_file(fs::symlink_status(file));
  return plain && fs::file_size(file) <= largest ? read_file(file) : "";
}

}  // namespace wheelgrid
