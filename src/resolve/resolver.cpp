#include "resolve/resolver.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "environment/conda.hpp"
#include "environment/requirements.hpp"
#include "environment/scripts.hpp"
#include "resolve/toolchain.hpp"

namespace wheelgrid {
namespace {

std::string backend_request(Manifest manifest) {
  manifest.requirements.clear();
  manifest.backend_requirements.clear();
  return "backend\n" + serialize(manifest);
}

/// A package that the build took from an index of its own comes from there in the test too.
void follow_index(const Requirement& built_with, const Strings& dependencies,
                  std::vector<Requirement>& wanted, Recipe& test) {
  if (built_with.index.empty()) return;
  const Requirement tied{requirement_name(built_with.spec), built_with.index, built_with.pre};
  bool is_named = false;
  bool is_certain = false;
  for (const Requirement& requirement : wanted) {
    if (requirement_name(requirement.spec) != tied.spec) continue;
    if (!requirement.index.empty()) return;
    is_named = is_certain = true;
  }
  for (const std::string& dependency : dependencies) {
    if (requirement_name(dependency) != tied.spec) continue;
    is_named = true;
    is_certain = is_certain || !contains(dependency, ';');
  }
  // Asking for one that has a marker would install it whatever that says. Its index only comes
  // first.
  if (is_certain) wanted.push_back(tied);
  if (is_named) test.requirements.push_back(tied);
}

}  // namespace

Manifest Resolver::resolve(const Recipe& recipe, const LockedSource& source,
                           const std::map<std::string, std::string>& inputs, Progress& progress) {
  const EnvironmentLock environment = lock_environment(site_, locks_, recipe, progress);
  Manifest manifest{.driver = driver_digest(),
                    .recipe = recipe,
                    .source = source.listing,
                    .environment = site_.store.blobs().put_text(serialize(environment)),
                    .inputs = inputs};
  manifest.backend_requirements = tokens(locks_.find(backend_request(manifest)).value_or(""), "\n");
  return with_requirements(manifest, source, progress);
}

Manifest Resolver::resolve_test(Manifest test, const std::vector<LocalWheel>& wheels,
                                const Manifest& build, Progress& progress) {
  const Blobs& blobs = site_.store.blobs();
  const EnvironmentLock environment = lock_environment(site_, locks_, test.recipe, progress);
  test.driver = driver_digest();
  test.environment = blobs.put_text(serialize(environment));
  std::vector<Requirement> wanted = test.recipe.requirements;
  Strings at_hand;
  Strings dependencies;
  for (const LocalWheel& wheel : wheels) {
    at_hand.push_back(wheel.project);
    append(dependencies, wheel.dependencies);
  }
  const auto is_at_hand = [&](const Requirement& requirement) {
    return contains(at_hand, requirement_name(requirement.spec));
  };
  if (dependencies.empty() && std::all_of(wanted.begin(), wanted.end(), is_at_hand)) {
    test.requirements = blobs.put_text("");
    return test;
  }
  for (const Requirement& built_with : build.recipe.requirements)
    follow_index(built_with, dependencies, wanted, test.recipe);
  for (const std::string& project : at_hand) wanted.push_back({project});

  Strings preferred;
  for (const auto& pin : pins_in(blobs.read(build.requirements))) preferred.push_back(pin.second);
  // By what the wheels need, and not by their bytes, so that a new wheel keeps the lock.
  Strings request = {Requirements::request(test.recipe, environment, wanted)};
  append(request, preferred);
  for (const LocalWheel& wheel : wheels)
    request.push_back(wheel.project + " needs " + join(wheel.dependencies, "\t"));
  for (const Requirement& requirement : test.recipe.requirements)
    request.push_back(requirement.index);
  test.requirements = blobs.put_text(locks_.get(join(request, "\n"), [&] {
    return Requirements(site_, test.recipe, environment, uv_for(test, progress), progress)
        .lock(wanted, preferred, wheels);
  }));
  return test;
}

Manifest Resolver::add_backend_requirements(const Manifest& manifest, const LockedSource& source,
                                            const Strings& more, Progress& progress) {
  Manifest longer = manifest;
  append(longer.backend_requirements, more);
  longer = with_requirements(longer, source, progress);
  locks_.record(backend_request(longer), join(longer.backend_requirements, "\n"));
  return longer;
}

void Resolver::lock_ahead(Step step, const Recipe& recipe, const LockedSource& source,
                          Progress& progress) {
  if (step == Step::test) lock_environment(site_, locks_, recipe, progress);
  if (step != Step::build) return;
  const Manifest manifest = resolve(recipe, source, {}, progress);
  if (!uv_for(manifest, progress)) return;
  ccache_for(manifest, progress);
  repair_tools_for(manifest, progress);
}

std::optional<CondaLock> Resolver::uv_for(const Manifest& manifest, Progress& progress) {
  if (!Conda::is_available()) return std::nullopt;
  return lock_layer(site_, locks_, {"uv>=0.9"}, environment_of(manifest).machine, progress);
}

std::optional<CondaLock> Resolver::ccache_for(const Manifest& manifest, Progress& progress) {
  const EnvironmentLock environment = environment_of(manifest);
  // Paths on the host differ from job to job, so nothing would ever be found again.
  if (environment.root == Root::host) return std::nullopt;
  try {
    // Older ones miss .incbin and #embed in depend mode, and torch's flags for dependencies.
    return lock_layer(site_, locks_, {"ccache>=4.14"}, environment.machine, progress);
  } catch (const Error& error) {
    locks_.once("warned of ccache", [&] {
      progress.warn(std::string("building without a compiler cache: ") + error.what(),
                    "build.ccache = false silences this");
      return "";
    });
    return std::nullopt;
  }
}

CondaLock Resolver::repair_tools_for(const Manifest& manifest, Progress& progress) {
  return lock_layer(site_, locks_, {"auditwheel>=6.4", "patchelf"},
                    environment_of(manifest).machine, progress);
}

EnvironmentLock Resolver::environment_of(const Manifest& manifest) const {
  return deserialize<EnvironmentLock>(site_.store.blobs().read(manifest.environment));
}

Manifest Resolver::with_requirements(Manifest manifest, const LockedSource& source,
                                     Progress& progress) {
  const Recipe& recipe = manifest.recipe;
  const Blobs& blobs = site_.store.blobs();
  std::vector<Requirement> wanted = recipe.requirements;
  for (const std::string& spec : source.build_system.requirements) wanted.push_back({spec});
  for (const std::string& spec : manifest.backend_requirements) wanted.push_back({spec});

  manifest.requirements =
      blobs.put_text(wanted.empty() ? "" : lock_requirements(manifest, wanted, progress));
  return manifest;
}

std::string Resolver::lock_requirements(const Manifest& manifest,
                                        const std::vector<Requirement>& wanted,
                                        Progress& progress) {
  const Recipe& recipe = manifest.recipe;
  const EnvironmentLock environment = environment_of(manifest);
  const auto lock = [&](const Strings& preferred) {
    return Requirements(site_, recipe, environment, uv_for(manifest, progress), progress)
        .lock(wanted, preferred);
  };
  const std::string request = Requirements::request(recipe, environment, wanted);
  std::vector<Requirement> torch = wanted;
  std::erase_if(torch, [](const Requirement& r) { return requirement_name(r.spec) != "torch"; });
  if (torch.empty()) return locks_.get(request, [&] { return lock({}); });

  // Extensions are bound to the torch that built them, so the first cell picks it for all that ask
  // for it in the same words, whatever their Python and whenever they are added.
  return locks_.get(request, [&] {
    std::optional<std::string> own;
    std::string agreed;
    bool is_first = false;
    try {
      agreed = locks_.get(
          "torch\n" + Requirements::request({.index_url = recipe.index_url}, {}, torch), [&] {
            is_first = true;
            own = lock({});
            return pins_in(*own)["torch"];
          });
    } catch (const Error&) {
      // That the first cell has no torch says nothing of this one.
      if (is_first) throw;
    }
    if (!own) own = lock({agreed});
    if (const std::string got = pins_in(*own)["torch"];
        got != agreed && !got.empty() && !agreed.empty()) {
      progress.warn(fmt::format("Python {} on {} gets {}, and other cells {}",
                                recipe.target.python.name(), name(recipe.target.arch), got, agreed),
                    "pin a torch that all of them have in build.requires");
    }
    return *own;
  });
}

}  // namespace wheelgrid
