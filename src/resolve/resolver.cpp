#include "resolve/resolver.hpp"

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

Manifest Resolver::add_backend_requirements(const Manifest& manifest, const LockedSource& source,
                                            const Strings& more, Progress& progress) {
  Manifest longer = manifest;
  append(longer.backend_requirements, more);
  longer = with_requirements(longer, source, progress);
  locks_.record(backend_request(longer), join(longer.backend_requirements, "\n"));
  return longer;
}

std::optional<CondaLock> Resolver::uv_for(const Manifest& manifest, Progress& progress) {
  if (!Conda::is_available()) return std::nullopt;
  return lock_layer(site_, locks_, {"uv>=0.9"}, environment_of(manifest).machine, progress);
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

  std::string lock;
  if (!wanted.empty()) {
    const EnvironmentLock environment = environment_of(manifest);
    lock = locks_.get(Requirements::request(recipe, environment, wanted), [&] {
      return Requirements(site_, recipe, environment, uv_for(manifest, progress), progress)
          .lock(wanted);
    });
  }
  manifest.requirements = blobs.put_text(lock);
  return manifest;
}

}  // namespace wheelgrid
