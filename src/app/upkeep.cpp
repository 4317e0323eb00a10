#include "app/upkeep.hpp"

#include <chrono>
#include <map>

#include "job/cache/work_folder.hpp"

namespace wheelgrid {

Freed gc(const GcOptions& options, const Machine& machine, const Clock& clock) {
  const CollectRequest& request = options.collect;
  if (!options.trust_registry) Store(options.store, Store::Access::read, clock).registry.check();

  // The cache first: on a full disk, that may give the registry room.
  if (!request.dry_run) WorkFolder::remove_dead(machine.cache, machine.engines);
  Freed freed{.cache = trim_cache(machine.cache,
                                  request.ageing.older_than.value_or(std::chrono::days(30)),
                                  options.cache_size, request.dry_run)};

  Store store(options.store, request.dry_run ? Store::Access::read : Store::Access::write, clock);
  freed.store = collect_garbage(store, request);
  if (options.trust_registry && !request.dry_run) store.registry.trust();
  return freed;
}

Verified verify(const Registry& registry, Retention& retention, const Artifacts& artifacts) {
  registry.check();
  retention.mark_needed();
  Verified result;
  std::map<std::string, BadBlob> faults;
  retention.visit_needed([&](const std::string& digest) {
    ++result.checked;
    const Blobs::Health health = registry.blobs.check(digest);
    if (health != Blobs::Health::intact)
      faults[digest] = {digest, health == Blobs::Health::missing ? "missing" : "damaged"};
  });
  if (faults.empty()) return result;
  artifacts.visit({}, [&](const std::vector<Artifact>& page) {
    for (const Artifact& artifact : page) {
      if (faults.contains(artifact.sha256))
        faults[artifact.sha256].artifacts.push_back(artifact.cell + '/' + artifact.file);
    }
  });
  for (const auto& fault : faults) result.bad.push_back(fault.second);
  return result;
}

}  // namespace wheelgrid
