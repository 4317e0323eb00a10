#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace wheelgrid {

struct GpuCard {
  std::string name;       // As written.
  int capability = 0;     // Of an NVIDIA card: 86.
  std::string processor;  // Of an AMD card: gfx942.
  Strings features;       // How an AMD card is set, where that is known: xnack+.

  /// As `gpu-archs` would declare it: 8.6 or gfx942.
  [[nodiscard]] std::string arch() const;
};

enum class GpuSupport { none, jit, native };
std::string name(GpuSupport support);

/// One kind of GPU code. This type alone knows which code runs on which card.
struct GpuTarget {
  /// What NVIDIA's `a` and `f` say: the code uses features of one card, or of one family of cards.
  enum class Features { common, family, card };

  int capability = 0;  // 90 for 9.0; 0 for AMD's.
  Features uses = Features::common;
  bool is_ptx = false;    // The driver compiles it when it is loaded.
  std::string processor;  // gfx90a, or gfx11-generic.
  Strings settings;       // Those of the card that it needs: xnack+, sramecc-.

  /// Takes the compilers' names: sm_90a, compute_90, gfx90a:xnack+.
  static std::optional<GpuTarget> parse(std::string_view text);
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_amd() const { return !processor.empty(); }
  /// "90a", and empty for AMD's.
  [[nodiscard]] std::string number() const;
  [[nodiscard]] GpuTarget as_ptx() const;

  /// The card that it is named after. Of a generic target, the first that it runs on.
  [[nodiscard]] GpuCard card() const;
  /// Every card that must run what declares this target, leaving aside those of the future.
  [[nodiscard]] std::vector<GpuCard> cards() const;
  [[nodiscard]] GpuSupport support_on(const GpuCard& card) const;
  /// How well this code keeps the promise of a declared target. A plain one promises a card, PTX
  /// promises all later cards too, and the others promise their very features.
  [[nodiscard]] GpuSupport support_for(const GpuTarget& declared) const;

  bool operator==(const GpuTarget&) const = default;
};

using GpuTargets = std::vector<GpuTarget>;

/// Passes over what is no target.
GpuTargets parse_gpu_targets(const Strings& names);

/// How the best of `targets` runs on the card.
GpuSupport support_for(const GpuCard& card, const Strings& targets);

/// Those of one file's `targets` that serve a declared target best. No declared card loses anything
/// if the rest is left out.
GpuTargets needed_for(const GpuTargets& declared, const GpuTargets& targets);

}  // namespace wheelgrid
