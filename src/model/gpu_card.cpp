#include "model/gpu_card.hpp"

#include <map>

#include "model/gpu_archs.hpp"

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

}  // namespace

std::optional<GpuCard> parse_gpu_card(std::string_view text) {
  std::string target = join(tokens(lower(text)), "");
  if (const auto model = models().find(target); model != models().end()) target = model->second;
  const auto arch = GpuArch::parse(target);
  if (!arch) return std::nullopt;
  GpuCard card = arch->target.card();
  card.name = text;
  return card;
}

Strings gpu_card_names() {
  Strings names;
  for (const auto& model : models()) names.push_back(model.first);
  return names;
}

}  // namespace wheelgrid
