#include "job/engine/image_name.hpp"

namespace wheelgrid {
namespace {

bool names_registry(const std::string& reference) {
  const Strings parts = split(reference, '/');
  return parts.size() > 1 && matches_any(parts[0], {"*.*", "*:*", "localhost"});
}

std::string repository_of(const std::string& reference) {
  const std::string name = split(reference, '@')[0];
  return name.substr(0, name.find(':', name.rfind('/') + 1));
}

}  // namespace

std::string full_image_name(const std::string& reference) {
  std::string name = names_registry(reference) ? reference : "docker.io/" + reference;
  if (name.starts_with("index.docker.io/")) name.erase(0, name.find('.') + 1);
  if (name.starts_with("docker.io/") && split(name, '/').size() == 2)
    name.insert(name.find('/'), "/library");
  return name;
}

std::string digest_for(const std::string& reference, const Strings& entries) {
  const std::string wanted = repository_of(full_image_name(reference));
  for (const std::string& entry : entries) {
    const std::string name = repository_of(full_image_name(entry));
    // podman makes up a digest for images that were never in a registry.
    if (name.starts_with("localhost/")) continue;
    // It may also have found a short name in any registry.
    if (name != wanted &&
        (names_registry(reference) || !name.ends_with('/' + repository_of(reference))))
      continue;
    return name + '@' + split(contains(reference, '@') ? reference : entry, '@').back();
  }
  return contains(reference, '@') ? reference : "";
}

}  // namespace wheelgrid
