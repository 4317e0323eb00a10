#pragma once

#include <string>
#include <vector>

#include "run/report.hpp"
#include "store/blobs.hpp"

namespace wheelgrid {

/// Every input that differs between the manifests of two keys.
std::vector<Change> changes_between(const std::string& old_key, const std::string& new_key,
                                    const Blobs& blobs);

}  // namespace wheelgrid
