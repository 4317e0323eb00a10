#include "steps/container_step.hpp"

#include <fmt/core.h>

#include "base/units.hpp"
#include "source/archive.hpp"

namespace wheelgrid {
namespace {

void lay_out_inputs(const Blobs& blobs, const Manifest& manifest, const Workspace& workspace) {
  fs::create_directory(workspace.on_host("inputs"));
  for (const auto& [name, digest] : manifest.inputs) {
    const fs::path file = workspace.on_host("inputs") / name;
    fs::create_directories(file.parent_path());
    blobs.copy_out(digest, Owned::vacant(file));
    // The store keeps no modes, and a part may have built a program.
    fs::permissions(file, fs::perms(0755));
  }
}

}  // namespace

StepResult failure(Reason reason, std::string message, std::string hint) {
  return {.outcome = {Status::failed, reason, std::move(message), std::move(hint)}};
}

fs::path furnish(Workspace& workspace, const StepRequest& request, const Variables& variables,
                 const Blobs& blobs, Progress& progress) {
  const Recipe& recipe = request.manifest.recipe;
  extract_archive(blobs.path(request.source_archive), workspace.on_host("src"), recipe.sources,
                  progress.stop());
  const std::string folder = project_folder_in(blobs.read(request.manifest.source));
  const fs::path project = folder == "." ? "src" : "src/" + folder;
  fs::create_directories(workspace.on_host(project / recipe.package));
  lay_out_inputs(blobs, request.manifest, workspace);

  workspace.set("package", recipe.package);
  workspace.export_variables({{"WHEELGRID_INPUTS", workspace.in_job("inputs")},
                              {"WHEELGRID_PROJECT", workspace.in_job(project)}});
  workspace.export_variables(variables);
  if (recipe.network) workspace.allow_network(recipe);
  workspace.export_variables(recipe.env);
  workspace.pass_secrets(recipe.secrets);
  for (const auto& [name, text] :
       {std::pair("before.hook", recipe.before), std::pair("command.hook", recipe.command),
        std::pair("after.hook", recipe.after)}) {
    if (!text.empty()) workspace.add_file(name, text + '\n');
  }
  return workspace.on_host(project / recipe.package);
}

StepResult explain_failure(const ContainerResult& result, const StepRequest& request,
                           const Workspace& workspace) {
  const Step step = request.manifest.step;
  if (result.timed_out && request.bounds.timeout) {
    const auto seconds = static_cast<double>(request.bounds.timeout->count());
    return failure(Reason::timeout, "still running after " + format_duration(seconds),
                   fmt::format("raise {}.timeout", name(step)));
  }
  if (result.out_of_memory) {
    std::string message = "ran out of memory";
    std::string hint = "give the run more with --memory or a larger machine";
    if (step == Step::build) {
      message += " with " + count_of(static_cast<std::size_t>(request.threads), "thread");
      hint += "; if the project ignores $MAX_JOBS, pass that to its build tool";
    }
    if (result.memory > 0) message += ", at " + format_size(result.memory);
    return failure(Reason::oom, message, hint);
  }
  const std::string stage = trim(workspace.read_state("stage"));
  if (stage.empty()) {
    return failure(Reason::toolchain, fmt::format("the set-up exited with {}", result.exit_code));
  }
  return failure(step == Step::test ? Reason::test : Reason::build,
                 fmt::format("{} exited with {}", stage, result.exit_code));
}

}  // namespace wheelgrid
