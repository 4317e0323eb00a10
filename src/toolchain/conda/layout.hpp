#pragma once

#include <map>
#include <string>

#include "base/owned.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// Makes a freshly installed conda prefix fit for its role.
void adapt_layer(const std::string& role, const Owned& layer, bool for_container);

/// The links that turn the base layer into a root filesystem with glibc 2.28.
std::map<std::string, std::string> bare_root_links(Arch machine);

}  // namespace wheelgrid
