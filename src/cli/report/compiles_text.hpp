#pragma once

#include "model/compiles.hpp"

namespace wheelgrid {

/// "2/3 (66%)"; empty if nothing went through the compiler cache.
std::string hit_rate(const CompileCounts& counts);

/// A line for each reason for a hit, a miss or a compile without the cache, and one for the slowest
/// files. Each starts with `indent`.
std::string compiles_text(const CompileCounts& counts, const std::string& indent);

}  // namespace wheelgrid
