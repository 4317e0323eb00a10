#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace wheelgrid {

struct GpuCard {
  std::string name;       // As written.
  int capability = 0;     // Of an NVIDIA card: 86.
  std::string processor;  // Of an AMD card: gfx942.
};

/// Takes a model ("T4", "MI300X"), a compute capability ("8.6") or an AMD processor ("gfx942").
std::optional<GpuCard> parse_gpu_card(std::string_view text);
Strings gpu_card_names();

enum class GpuSupport { none, jit, native };
std::string name(GpuSupport support);

/// How code for `targets` (sm_80, compute_90, gfx942) runs on the card.
GpuSupport support_for(const GpuCard& card, const Strings& targets);

}  // namespace wheelgrid
