#include "model/gpu_card.hpp"

#include <map>

#include "model/gpu_target.hpp"

namespace wheelgrid {
namespace {

const std::map<std::string, std::string>& models() {
  static const std::map<std::string, std::string> all = {
      {"p100", "6.0"},      {"v100", "7.0"},      {"t4", "7.5"},        {"a100", "8.0"},
      {"a30", "8.0"},       {"a10", "8.6"},       {"a10g", "8.6"},      {"a40", "8.6"},
      {"rtx3090", "8.6"},   {"l4", "8.9"},        {"l40", "8.9"},       {"l40s", "8.9"},
      {"rtx4090", "8.9"},   {"h100", "9.0"},      {"h200", "9.0"},      {"gh200", "9.0"},
      {"b100", "10.0"},     {"b200", "10.0"},     {"gb200", "10.0"},    {"b300", "10.3"},
      {"rtx5090", "12.0"},  {"mi100", "gfx908"},  {"mi210", "gfx90a"},  {"mi250", "gfx90a"},
      {"mi250x", "gfx90a"}, {"mi300a", "gfx942"}, {"mi300x", "gfx942"}, {"mi325x", "gfx942"},
      {"mi350x", "gfx950"}, {"mi355x", "gfx950"}};
  return all;
}

bool runs_on_amd(const std::string& target, const std::string& processor) {
  const std::string built = split(target, ':')[0];
  if (built == "gfx9-4-generic") return processor == "gfx942" || processor == "gfx950";
  if (built == "gfx9-generic" || !built.ends_with("-generic")) return built == processor;
  // gfx10-3-generic covers gfx103x, and gfx11-generic gfx11xx.
  return processor.starts_with(replace_all(replace_all(built, "-generic", ""), "-", ""));
}

GpuSupport support_on_nvidia(const std::string& target, int capability) {
  const bool ptx = target.starts_with("compute_");
  const auto code = parse_cuda_target(ptx ? target.substr(8) : target);
  if (!code || code->capability > capability) return GpuSupport::none;
  if (code->suffix == "a" && code->capability != capability) return GpuSupport::none;
  // Only plain PTX crosses from one major version to the next.
  if (code->capability / 10 != capability / 10 && !(ptx && code->suffix.empty()))
    return GpuSupport::none;
  return ptx ? GpuSupport::jit : GpuSupport::native;
}

}  // namespace

std::optional<GpuCard> parse_gpu_card(std::string_view text) {
  std::string target = join(tokens(lower(text)), "");
  if (const auto model = models().find(target); model != models().end()) target = model->second;
  if (const auto cuda = parse_cuda_target(target))
    return GpuCard{std::string(text), cuda->capability};
  if (!canonical_gpu_arch({Accel::Kind::rocm}, target)) return std::nullopt;
  return GpuCard{std::string(text), 0, split(target, ':')[0]};
}

Strings gpu_card_names() {
  Strings names;
  for (const auto& model : models()) names.push_back(model.first);
  return names;
}

std::string name(GpuSupport support) {
  return Strings{"no", "jit", "native"}.at(static_cast<std::size_t>(support));
}

GpuSupport support_for(const GpuCard& card, const Strings& targets) {
  GpuSupport best = GpuSupport::none;
  for (const std::string& target : targets) {
    if (card.processor.empty()) {
      best = std::max(best, support_on_nvidia(target, card.capability));
    } else if (runs_on_amd(target, card.processor)) {
      best = GpuSupport::native;
    }
  }
  return best;
}

}  // namespace wheelgrid
