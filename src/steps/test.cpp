#include <regex>

#include "environment/requirements.hpp"
#include "source/pyproject.hpp"
#include "steps/container_step.hpp"
#include "wheel/metadata.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {
namespace {

/// The inputs to install, by project. The cell's own come first, and so win over a part's.
std::map<std::string, std::string> wheels_of(const Manifest& manifest) {
  std::map<std::string, std::string> wheels;
  for (const bool own : {true, false}) {
    for (const auto& input : manifest.inputs) {
      const auto name = parse_wheel_name(fs::path(input.first).filename());
      if (name && input.first.starts_with(own_files) == own) {
        wheels.emplace(requirement_name(name->project), input.first);
      }
    }
  }
  return wheels;
}

Strings extras_in(const std::string& spec) {
  const std::size_t open = spec.find('[');
  Strings extras;
  if (open == std::string::npos) return extras;
  for (const std::string& extra : tokens(spec.substr(open, spec.find(']') - open), "[, ")) {
    extras.push_back(requirement_name(extra));
  }
  return extras;
}

/// The dependency without its condition on an extra; empty if that is not among `extras`.
std::string for_extras(const std::string& dependency, const Strings& extras) {
  static const std::regex condition(R"(extra\s*==\s*["']([^"']*)["'])");
  std::smatch match;
  if (!std::regex_search(dependency, match, condition)) return dependency;
  if (!contains(extras, requirement_name(match[1]))) return {};
  return match.prefix().str() + "python_version >= '3'" + match.suffix().str();
}

}  // namespace

std::vector<Requirement> test_requirements(const Manifest& manifest, const Blobs& blobs) {
  const auto wheels = wheels_of(manifest);
  std::vector<Requirement> pending = manifest.recipe.requirements;
  for (const auto& wheel : wheels) pending.push_back({wheel.first});
  std::vector<Requirement> wanted;
  Strings seen;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const Requirement requirement = pending[next];
    const auto wheel = wheels.find(requirement_name(requirement.spec));
    if (wheel == wheels.end()) wanted.push_back(requirement);
    if (wheel == wheels.end() || contains(seen, requirement.spec)) continue;
    // A wheel that is at hand must not come from an index; only its dependencies do.
    seen.push_back(requirement.spec);
    const std::string metadata = read_metadata(blobs.path(manifest.inputs.at(wheel->second)));
    for (const std::string& dependency : header_values(metadata, "Requires-Dist")) {
      const std::string spec = for_extras(dependency, extras_in(requirement.spec));
      if (!spec.empty()) pending.push_back({spec});
    }
  }
  return wanted;
}

StepResult run_test(Site& site, const StepRequest& request, const GpuClaim& claim_gpus,
                    Progress& progress) {
  const Manifest& manifest = request.manifest;
  const Blobs& blobs = site.store.blobs();
  const auto environment = deserialize<EnvironmentLock>(blobs.read(manifest.environment));
  Workspace workspace(site, manifest.recipe, environment, progress);
  const Requirements requirements(site, manifest.recipe, environment, request.uv, progress);
  requirements.provide(blobs.read(manifest.requirements), workspace);
  furnish(workspace, request, {{"WHEELGRID_FILES", workspace.in_job("inputs") / own_files}}, blobs,
          progress);
  Strings wheels;
  for (const auto& wheel : wheels_of(manifest))
    wheels.push_back(workspace.in_job("inputs") / wheel.second);
  if (!wheels.empty()) requirements.lend_uv(workspace);

  workspace.pass_gpus(claim_gpus());
  progress.phase("test");
  const ContainerResult result = workspace.run("test.sh", wheels, request.bounds);
  return result.ok() ? StepResult{{Status::passed}} : explain_failure(result, request, workspace);
}

}  // namespace wheelgrid
