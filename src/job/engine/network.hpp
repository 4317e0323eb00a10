#pragma once

#include <vector>

#include "job/engine/engine.hpp"

namespace wheelgrid {

/// The only things that a job with a network gets from the host.
struct NetworkSettings {
  Variables variables;        // They can hold passwords, so they stay off command lines.
  std::vector<Mount> mounts;  // The files that they name.
};

/// The caller's proxy, certificate and package-index settings. pip's, from its variables and its
/// files, are also spelled for uv. Without `in_container`, files keep their paths.
NetworkSettings host_network_settings(bool in_container);

/// A read-only mount for an index or wheel folder on this machine, if `location` is one.
void mount_local_index(const std::string& location, std::vector<Mount>& mounts);

}  // namespace wheelgrid
