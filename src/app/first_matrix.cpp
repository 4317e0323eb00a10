#include "app/first_matrix.hpp"

#include <fmt/core.h>

#include "util/toml.hpp"
#include "wheel/metadata.hpp"

namespace wheelgrid {
namespace {

constexpr int oldest_python = 10;
constexpr int newest_python = 13;
// PyPI's build of this torch is the one for this CUDA.
constexpr const char* usual_cuda = "cu126";
constexpr const char* usual_torch = "2.7";

Strings pythons_for(const std::string& requirement) {
  Strings usual;
  Strings others;
  for (int minor = 8; minor < 20; ++minor) {
    if (!allows_python(requirement, minor)) continue;
    (minor >= oldest_python && minor <= newest_python ? usual : others)
        .push_back(fmt::format("3.{}", minor));
  }
  if (usual.empty()) usual.push_back(others.empty() ? "3.12" : others[0]);
  return usual;
}

std::string import_command(Strings modules) {
  std::erase(modules, "");
  modules.erase(std::unique(modules.begin(), modules.end()), modules.end());
  return toml_quote(fmt::format("python -c 'import {}'", join(modules, ", ")));
}

void add_cuda(const ProjectTraits& project, Draft& draft) {
  const char* table = Draft::for_cuda;
  draft.set(
      "matrix", "accel",
      toml_list(project.builds_without_cuda ? Strings{"cpu", usual_cuda} : Strings{usual_cuda}),
      project.has_hip ? "it has CUDA code; for its HIP code, add a ROCm" : "it has CUDA code");
  if (project.has_kernels) {
    draft.set(table, "build.gpu-archs",
              toml_list({"8.0", project.has_own_targets ? "9.0" : "9.0+PTX"}),
              "a wheel that lacks one of these is refused");
  } else {
    draft.set(table, "audit.skip", toml_list({"gpu-code"}),
              "it calls CUDA, but has no kernels to compile");
  }
  for (const auto& [name, value] : project.cuda_switches)
    draft.set(table, "build.env." + toml_quote(name), toml_quote(value), "turns its CUDA code on");
  for (const auto& [name, value] : project.cuda_config_settings)
    draft.set(table, "build.config-settings." + toml_quote(name), toml_quote(value),
              "turns its CUDA code on");
  if (project.links_toolkit && !project.builds_on_torch && !project.module.empty())
    draft.set(table, "test.toolchain.accel", R"("managed")",
              "it links CUDA's libraries, which its users must have");
}

void add_test(const ProjectTraits& project, Draft& draft) {
  if (project.module.empty()) return;
  const std::string torch = project.compiles && project.builds_on_torch ? "torch" : "";
  // Its build for the CPU may lack that extension.
  const bool is_for_cuda =
      project.has_cuda && project.builds_without_cuda && project.builds_on_torch;
  if (!torch.empty()) draft.extend("test", "requires", {"numpy"});
  draft.set("test", "command",
            import_command({torch, project.module, is_for_cuda ? "" : project.extension}),
            "in a clean environment");
  if (is_for_cuda && !project.extension.empty())
    draft.set(Draft::for_cuda, "test.command",
              import_command({torch, project.module, project.extension}));
}

}  // namespace

Draft first_matrix(const ProjectTraits& project, const std::string& source) {
  Draft draft;
  if (source != ".") draft.set("project", "source", toml_quote(source));
  if (project.package != ".")
    draft.set("project", "package", toml_quote(project.package), "its build starts here");
  if (project.needs_repository)
    draft.set("project", "git", "true", "its version seems to come from git");
  const Strings pythons = pythons_for(project.requires_python);
  draft.set("matrix", "python", toml_list(pythons));
  if (!project.compiles)
    draft.set("build", "python", toml_quote(pythons[0]),
              "nothing compiles, so one wheel serves all");
  if (project.has_cuda) add_cuda(project, draft);
  if (project.compiles && project.builds_on_torch) {
    draft.set("matrix", "torch", toml_list({usual_torch}),
              "a wheel works only with the torch that built it");
    draft.extend("build", "requires", {"numpy"}, "its build imports what it does not declare");
  }
  draft.extend("build", "requires", project.undeclared,
               "its build imports what it does not declare");
  for (const auto& [name, value] : project.build_switches)
    draft.set("build", "env." + toml_quote(name), toml_quote(value),
              "or it would download a ready wheel");
  add_test(project, draft);
  return draft;
}

}  // namespace wheelgrid
