#pragma once

#include "base/text.hpp"

namespace wheelgrid {

/// docker writes "busybox" for "docker.io/library/busybox", which podman would not find.
std::string full_image_name(const std::string& reference);

/// Of the "name@digest" entries of an image, the one from the repository that `reference` names,
/// with its name in full. Empty for an image that came from no registry.
std::string digest_for(const std::string& reference, const Strings& entries);

}  // namespace wheelgrid
