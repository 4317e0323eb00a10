#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/gpu_target.hpp"

namespace wheelgrid {

/// Takes a model ("T4", "MI300X"), a compute capability ("8.6") or an AMD processor ("gfx942",
/// or "gfx90a:xnack+" for one that is set so).
std::optional<GpuCard> parse_gpu_card(std::string_view text);
Strings gpu_card_names();

}  // namespace wheelgrid
