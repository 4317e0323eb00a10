#include <fmt/core.h>

#include "base/error.hpp"
#include "environment/compiler_cache.hpp"
#include "environment/requirements.hpp"
#include "environment/workspace.hpp"
#include "model/gpu_target.hpp"
#include "source/pyproject.hpp"
#include "source/snapshot.hpp"
#include "steps/container_step.hpp"
#include "steps/failed_tree.hpp"

namespace wheelgrid {
namespace {

Strings backend_arguments(const Manifest& manifest, const fs::path& package) {
  const fs::path file = package / "pyproject.toml";
  const BuildSystem system =
      read_build_system(file.filename(), fs::exists(file) ? read_file(file) : "");
  Strings arguments = {"--backend=" + system.backend};
  for (const std::string& path : system.backend_path) arguments.push_back("--backend-path=" + path);
  for (const Strings* specs : {&system.requirements, &manifest.backend_requirements}) {
    for (const std::string& spec : *specs) arguments.push_back("--installed=" + spec);
  }
  for (const auto& [key, values] : manifest.recipe.config_settings) {
    for (const std::string& value : values)
      append(arguments, {"--setting=" + key, "--value=" + value});
  }
  return arguments;
}

Variables build_variables(const StepRequest& request, const Workspace& workspace) {
  const Recipe& recipe = request.manifest.recipe;
  const int per_compiler = std::min(request.threads_per_compiler, request.threads);
  const std::string jobs = std::to_string(request.threads / per_compiler);
  Variables variables = gpu_variables(recipe.target.accel, recipe.gpu_archs);
  variables.insert({{"WHEELGRID_OUT", workspace.in_job("out")},
                    {"MAX_JOBS", jobs},
                    {"CMAKE_BUILD_PARALLEL_LEVEL", jobs},
                    {"CARGO_BUILD_JOBS", jobs},
                    {"NVCC_THREADS", std::to_string(per_compiler)}});
  return variables;
}

/// The job chose these names and could have made any of them a link to a file of the host's.
StepResult collect_outputs(const Blobs& blobs, const Recipe& recipe, const fs::path& out) {
  Strings names;
  if (fs::is_directory(fs::symlink_status(out))) {
    for (const auto& entry : fs::recursive_directory_iterator(out)) {
      const std::string name = entry.path().lexically_relative(out);
      const bool wanted = (name.ends_with(".whl") && !contains(name, '/')) ||
                          (!recipe.outputs.empty() && is_selected(recipe.outputs, name));
      if (!wanted || fs::is_directory(entry.symlink_status())) continue;
      if (!fs::is_regular_file(entry.symlink_status())) {
        return failure(Reason::build, fmt::format("the output {} is not a plain file", name),
                       "copy the file itself into $WHEELGRID_OUT, as `cp -L` does");
      }
      if (printable(name) != name || contains(name, '\\') || name == "SHA256SUMS" ||
          is_internal(name)) {
        return failure(Reason::build, fmt::format("an output cannot be named {}", name),
                       "rename it, with no control character or backslash");
      }
      names.push_back(name);
    }
  }
  for (const std::string& glob : recipe.outputs) {
    const auto matches = [&](const std::string& name) { return path_glob_matches(glob, name); };
    if (std::any_of(names.begin(), names.end(), matches)) continue;
    return failure(Reason::build, fmt::format("nothing in $WHEELGRID_OUT matches \"{}\"", glob),
                   "have the command put it there, or correct build.outputs");
  }
  if (names.empty()) {
    return failure(Reason::build, "the build left no wheel in $WHEELGRID_OUT",
                   "have the command put it there; name files of other kinds in build.outputs");
  }
  std::sort(names.begin(), names.end());
  StepResult result{.outcome = {Status::built}};
  for (const std::string& name : names) {
    result.outputs.push_back(blobs.put_file(out / name));
    result.outputs.back().name = name;
  }
  return result;
}

StepResult conclude(const ContainerResult& result, const StepRequest& request, const Blobs& blobs,
                    const Workspace& workspace) {
  if (result.ok()) {
    StepResult built = collect_outputs(blobs, request.manifest.recipe, workspace.on_host("out"));
    if (const std::string torch = workspace.read_state("torch"); !torch.empty()) {
      built.outputs.push_back({torch_record, blobs.put_text(torch), torch.size()});
    }
    return built;
  }
  StepResult failed = explain_failure(result, request, workspace);

  failed.missing_requirements = tokens(workspace.read_state("requirements"), "\n");
  return failed;
}

}  // namespace

StepResult run_build(Site& site, const StepRequest& request, Progress& progress) {
  const Manifest& manifest = request.manifest;
  const Recipe& recipe = manifest.recipe;
  const Blobs& blobs = site.store.blobs();
  const auto environment = deserialize<EnvironmentLock>(blobs.read(manifest.environment));
  Workspace workspace(site, recipe, environment, progress);
  Requirements(site, recipe, environment, request.uv, progress)
      .provide(blobs.read(manifest.requirements), workspace);
  if (request.ccache) {
    attach_compiler_cache(site, *request.ccache, recipe, environment, workspace, progress);
  }

  progress.phase("build");
  const fs::path package =
      furnish(workspace, request, build_variables(request, workspace), blobs, progress);
  fs::create_directory(workspace.on_host("out"));
  const ContainerResult result =
      workspace.run("build.sh", backend_arguments(manifest, package), request.bounds);

  StepResult concluded = conclude(result, request, blobs, workspace);
  concluded.compiles = count_compiles(workspace, progress);
  if (request.failed_tree.empty()) return concluded;
  if (succeeded(concluded.outcome.status)) {
    forget_tree(request.failed_tree);
  } else if (concluded.missing_requirements.empty()) {
    keep_tree(workspace, request.failed_tree);
  }
  return concluded;
}

int run_shell(Site& site, const StepRequest& request, const std::string& command,
              Progress& progress) {
  const Manifest& manifest = request.manifest;
  const Blobs& blobs = site.store.blobs();
  const auto environment = deserialize<EnvironmentLock>(blobs.read(manifest.environment));
  Workspace workspace(site, manifest.recipe, environment, progress);
  Requirements(site, manifest.recipe, environment, request.uv, progress)
      .provide(blobs.read(manifest.requirements), workspace);
  const fs::path package =
      furnish(workspace, request, build_variables(request, workspace), blobs, progress);
  fs::create_directory(workspace.on_host("out"));
  const Strings arguments = backend_arguments(manifest, package);

  const bool is_failed_tree = restore_tree(request.failed_tree, workspace);
  workspace.set("is_failed_tree", is_failed_tree ? "yes" : "");
  workspace.set("command", command);
  workspace.set("terminal", host_variable("TERM"));
  workspace.attach_terminal();
  progress.phase(
      fmt::format("a shell in {}; `wheelgrid-build` builds it",
                  is_failed_tree ? "the tree that its failed build left" : "a copy of the source"));
  const int exit_code = workspace.run("shell.sh", arguments).exit_code;
  if (is_failed_tree) keep_tree(workspace, request.failed_tree);
  return exit_code;
}

}  // namespace wheelgrid
