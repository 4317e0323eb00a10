#pragma once

#include <map>
#include <string>

#include "base/owned.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// A relative link, unless something has that name.
void link_if_free(const fs::path& target, const fs::path& link);

/// Makes a freshly installed conda prefix fit for its role.
void adapt_layer(const std::string& role, const Owned& layer, bool for_container);

/// The links that turn the base layer into a root filesystem with glibc 2.28.
std::map<std::string, std::string> bare_root_links(Arch machine);

}  // namespace wheelgrid
