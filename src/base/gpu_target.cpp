#include "base/gpu_target.hpp"

#include <map>
#include <tuple>

namespace wheelgrid {
namespace {

using Features = GpuTarget::Features;

/// From LLVM's guide to the AMDGPU backend. Any other target runs on the processor of its name.
Strings processors_of(const std::string& target) {
  static const std::map<std::string, const char*> generic = {
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx942 gfx950"},
      {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
      {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
      {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
      {"gfx12-generic", "gfx1200 gfx1201"}};
  const auto found = generic.find(target);
  return found == generic.end() ? Strings{target} : tokens(found->second);
}

std::optional<GpuTarget> parse_amd_target(std::string_view text) {
  const Strings parts = split(text, ':');
  const std::string digits = replace_all(parts[0], "-generic", "").substr(3);
  GpuTarget target{.processor = parts[0], .settings = {parts.begin() + 1, parts.end()}};
  const auto is_setting = [](const std::string& word) {
    return matches_any(word, {"xnack[+-]", "sramecc[+-]"});
  };
  if (digits.empty() || digits.find_first_not_of("0123456789abcdef-") != std::string::npos ||
      !std::ranges::all_of(target.settings, is_setting))
    return std::nullopt;
  return target;
}

bool is_opposite(const std::string& a, const std::string& b) {
  return a != b && a.substr(0, a.size() - 1) == b.substr(0, b.size() - 1);
}

/// CUDA 13 renamed 10.1 to 11.0, as it is a family of its own.
int family_of(int capability) { return capability == 101 ? 11 : capability / 10; }

/// Of two that run on a card, the greater is what the driver prefers, or has more in it.
auto quality(const GpuTarget& target) {
  return std::tuple(!target.is_ptx, target.capability, target.uses,
                    !target.processor.ends_with("-generic"));
}

/// Adds the best of those that `fits`, and all that are as good.
template <typename Fits>
void add_best(GpuTargets& needed, GpuTargets targets, const Fits& fits) {
  std::erase_if(targets, [&](const GpuTarget& target) { return !fits(target); });
  for (const GpuTarget& target : targets) {
    // Code for one setting of an AMD card does not stand in for code for the other.
    const auto is_better = [&](const GpuTarget& other) {
      return quality(other) > quality(target) &&
             (other.settings.empty() || other.settings == target.settings);
    };
    if (std::ranges::none_of(targets, is_better)) needed.push_back(target);
  }
}

}  // namespace

std::string GpuCard::arch() const {
  if (!processor.empty()) return processor;
  return std::to_string(capability / 10) + '.' + std::to_string(capability % 10);
}

std::string name(GpuSupport support) {
  return Strings{"no", "jit", "native"}.at(static_cast<std::size_t>(support));
}

std::optional<GpuTarget> GpuTarget::parse(std::string_view text) {
  if (text.starts_with("gfx")) return parse_amd_target(text);
  GpuTarget target{.is_ptx = text.starts_with("compute_")};
  if (!target.is_ptx && !text.starts_with("sm_")) return std::nullopt;
  text.remove_prefix(text.find('_') + 1);
  if (text.ends_with('a') || text.ends_with('f')) {
    target.uses = text.back() == 'a' ? Features::card : Features::family;
    text.remove_suffix(1);
  }
  const auto capability = parse_natural(text);
  if (!capability || *capability < 10 || *capability > 999) return std::nullopt;
  target.capability = static_cast<int>(*capability);
  return target;
}

std::string GpuTarget::number() const {
  if (is_amd()) return {};
  return std::to_string(capability) + Strings{"", "f", "a"}.at(static_cast<std::size_t>(uses));
}

std::string GpuTarget::name() const {
  if (!is_amd()) return (is_ptx ? "compute_" : "sm_") + number();
  return settings.empty() ? processor : processor + ':' + join(settings, ":");
}

GpuTarget GpuTarget::as_ptx() const {
  GpuTarget ptx = *this;
  ptx.is_ptx = true;
  return ptx;
}

GpuCard GpuTarget::card() const { return cards().front(); }

std::vector<GpuCard> GpuTarget::cards() const {
  std::vector<GpuCard> all;
  for (const std::string& each : processors_of(processor))
    all.push_back({name(), capability, each, settings});
  return all;
}

GpuSupport GpuTarget::support_on(const GpuCard& card) const {
  if (is_amd()) {
    const bool is_set_otherwise =
        std::ranges::find_first_of(settings, card.features, is_opposite) != settings.end();
    return contains(processors_of(processor), card.processor) && !is_set_otherwise
               ? GpuSupport::native
               : GpuSupport::none;
  }
  // Only plain PTX crosses from one family to the next.
  const bool runs_on_all_later = is_ptx && uses == Features::common;
  if (capability > card.capability || (uses == Features::card && capability != card.capability) ||
      (family_of(capability) != family_of(card.capability) && !runs_on_all_later))
    return GpuSupport::none;
  return is_ptx ? GpuSupport::jit : GpuSupport::native;
}

GpuSupport GpuTarget::support_for(const GpuTarget& declared) const {
  GpuSupport worst = GpuSupport::native;
  for (const GpuCard& each : declared.cards()) worst = std::min(worst, support_on(each));
  if (worst == GpuSupport::none || (!declared.is_ptx && declared.uses == Features::common))
    return worst;
  return uses == declared.uses && is_ptx == declared.is_ptx ? GpuSupport::native : GpuSupport::none;
}

GpuTargets parse_gpu_targets(const Strings& names) {
  GpuTargets targets;
  for (const std::string& name : names) {
    if (const auto target = GpuTarget::parse(name)) targets.push_back(*target);
  }
  return targets;
}

GpuSupport support_for(const GpuCard& card, const Strings& targets) {
  GpuSupport best = GpuSupport::none;
  for (const GpuTarget& target : parse_gpu_targets(targets))
    best = std::max(best, target.support_on(card));
  return best;
}

GpuTargets needed_for(const GpuTargets& declared, const GpuTargets& targets) {
  GpuTargets needed;
  for (const GpuTarget& promise : declared) {
    if (contains(targets, promise)) needed.push_back(promise);
    std::vector<GpuCard> cards = promise.cards();
    // A family, and PTX, also promise later cards. Those have only what the file holds for them.
    for (const GpuTarget& later : targets) {
      if ((promise.is_ptx || promise.uses == Features::family) &&
          promise.support_on(later.card()) != GpuSupport::none &&
          std::ranges::none_of(targets, [&](const GpuTarget& target) {
            return target.support_for(promise) != GpuSupport::none;
          }))
        cards.push_back(later.card());
    }
    for (const GpuCard& card : cards) {
      add_best(needed, targets, [&](const GpuTarget& target) {
        return target.support_on(card) != GpuSupport::none;
      });
    }
    add_best(needed, targets, [&](const GpuTarget& target) {
      return target.support_for(promise) != GpuSupport::none;
    });
  }
  return needed;
}

}  // namespace wheelgrid
