#include "run/executors/slurm/nodes.hpp"

#include <fmt/core.h>

#include <set>

namespace wheelgrid {
namespace {

/// "gpu:tesla_t4:2(S:0-1),gpu:1"
std::map<std::string, int> parse_gpus(const std::string& resources) {
  std::map<std::string, int> gpus;
  for (const std::string& resource : tokens(resources, ",")) {
    const Strings fields = split(resource.substr(0, resource.find('(')), ':');
    if (fields[0] != "gpu") continue;
    const auto count = parse_natural(fields.back());
    gpus[fields.size() > (count ? 2U : 1U) ? fields[1] : ""] += static_cast<int>(count.value_or(1));
  }
  return gpus;
}

/// The GPU that a site means by a type or a feature, such as `tesla_t4`; no card if it names none.
Gpu gpu_named(const std::string& word) {
  Gpu gpu;
  const Strings words = tokens(word, "_-");
  Strings guesses = words;
  guesses.push_back(join(words, ""));
  for (const std::string& guess : guesses) {
    if (const auto card = parse_gpu_card(guess); card && !parse_natural(guess)) gpu.card = *card;
  }
  gpu.card.name = join(words, " ");
  return gpu;
}

bool is_card(const Gpu& gpu) { return gpu.is_amd() || gpu.card.capability > 0; }

bool has_gpus(const SlurmNode& node) {
  return !node.gpus.empty() ||
         std::any_of(node.features.begin(), node.features.end(),
                     [](const std::string& feature) { return is_card(gpu_named(feature)); });
}

/// How to ask for a node's GPUs: a resource, a feature, or both.
using GpuRequest = std::pair<std::string, std::string>;

std::optional<GpuRequest> request_for(const SlurmNode& node, const GpuNeed& need) {
  if (need.count == 0) return GpuRequest();
  const auto names_it = [&](const std::string& word) {
    return is_card(gpu_named(word)) && gpu_named(word).meets(need);
  };
  int unknown = 0;
  for (const auto& [type, count] : node.gpus) {
    if (count >= need.count && names_it(type)) {
      return GpuRequest(fmt::format("gpu:{}:{}", type, need.count), "");
    }
    if (!is_card(gpu_named(type))) unknown += count;
  }
  if (!node.gpus.empty() && unknown < need.count) return std::nullopt;
  const std::string resource = node.gpus.empty() ? "" : fmt::format("gpu:{}", need.count);
  const auto feature = std::find_if(node.features.begin(), node.features.end(), names_it);
  if (feature != node.features.end()) return GpuRequest(resource, *feature);
  if (need.card.empty() && !resource.empty()) return GpuRequest(resource, "");
  return std::nullopt;
}

/// Keeps the nodes that `is_better`, if there are any. True if so.
bool prefer(std::vector<SlurmNode>& nodes, const std::function<bool(const SlurmNode&)>& is_better) {
  if (std::none_of(nodes.begin(), nodes.end(), is_better)) return false;
  std::erase_if(nodes, std::not_fn(is_better));
  return true;
}

Error no_node(const std::vector<SlurmNode>& nodes, const Needs& needs) {
  Strings wanted;
  if (needs.gpu.count > 0)
    wanted.push_back(
        count_of(static_cast<std::size_t>(needs.gpu.count), trim(needs.gpu.card + " GPU")));
  for (const std::string& label : needs.labels)
    wanted.push_back(fmt::format("the feature \"{}\"", label));
  std::set<std::string> offered;
  for (const SlurmNode& node : nodes) {
    offered.insert(node.features.begin(), node.features.end());
    for (const auto& [type, count] : node.gpus)
      offered.insert(fmt::format("gpu:{}:{}", type, count));
  }
  return Error(
      fmt::format("the {} needs {}, which no Slurm node has", name(needs.step),
                  join(wanted, " and ")),
      "the nodes offer " +
          (offered.empty() ? "no feature or GPU" : join({offered.begin(), offered.end()}, ", ")),
      Fault::unavailable);
}

}  // namespace

std::vector<SlurmNode> parse_nodes(const std::string& text) {
  const Strings working = {"idle", "mix", "alloc", "comp", "plnd", "resv"};
  std::vector<SlurmNode> nodes;
  for (const std::string& line : tokens(text, "\n")) {
    const Strings fields = split(line, '|');
    if (fields.size() != 7 || fields[2].empty()) continue;
    const auto mebibytes = static_cast<std::uint64_t>(parse_natural(fields[4]).value_or(0));
    nodes.push_back(
        {.name = fields[0],
         .partition = replace_all(fields[1], "*", ""),
         .in_default_partition = fields[1].ends_with('*'),
         .is_up = contains(working, fields[2].substr(0, fields[2].find_first_of("~#!%$@^+-"))),
         .cpus = static_cast<int>(parse_natural(fields[3]).value_or(1)),
         .memory = mebibytes > 1 ? mebibytes << 20U : 0,
         .features = fields[5] == "(null)" ? Strings() : tokens(fields[5], ","),
         .gpus = parse_gpus(fields[6])});
  }
  return nodes;
}

Placement place(const std::vector<SlurmNode>& nodes, const Needs& needs) {
  std::vector<SlurmNode> chosen = nodes;
  const bool any = prefer(chosen, [&](const SlurmNode& node) {
    return request_for(node, needs.gpu) &&
           std::all_of(needs.labels.begin(), needs.labels.end(),
                       [&](const std::string& label) { return contains(node.features, label); });
  });
  if (!any) throw no_node(nodes, needs);
  prefer(chosen, [](const SlurmNode& node) { return node.is_up; });
  const bool spares_gpus = needs.gpu.count == 0 && prefer(chosen, std::not_fn(has_gpus));
  prefer(chosen, [](const SlurmNode& node) { return node.in_default_partition; });
  const GpuRequest gpus = request_for(chosen[0], needs.gpu).value();
  prefer(chosen, [&](const SlurmNode& node) { return request_for(node, needs.gpu) == gpus; });

  std::set<std::string> partitions;
  for (const SlurmNode& node : chosen) partitions.insert(node.partition);
  std::set<std::string> excluded;
  for (const SlurmNode& node : nodes) {
    if (spares_gpus && partitions.contains(node.partition) && has_gpus(node))
      excluded.insert(node.name);
  }
  Strings features = needs.labels;
  if (!gpus.second.empty()) features.push_back(gpus.second);
  Strings options = {"--partition=" + join({partitions.begin(), partitions.end()}, ",")};
  if (!excluded.empty())
    options.push_back("--exclude=" + join({excluded.begin(), excluded.end()}, ","));
  if (!features.empty()) options.push_back("--constraint=" + join(features, "&"));
  if (!gpus.first.empty()) options.push_back("--gres=" + gpus.first);
  return {options, chosen};
}

Limits fit_to(const std::vector<SlurmNode>& nodes, Limits limits) {
  const auto room_in = [&](const SlurmNode& node) {
    const std::uint64_t by_memory =
        node.memory / std::max<std::uint64_t>(limits.memory_per_thread, 1);
    const auto cpus = static_cast<std::uint64_t>(node.cpus);
    return std::pair(node.memory == 0 ? cpus : std::min(cpus, by_memory), node.memory);
  };
  const auto [threads, memory] = room_in(*std::max_element(
      nodes.begin(), nodes.end(),
      [&](const SlurmNode& a, const SlurmNode& b) { return room_in(a) < room_in(b); }));
  limits.threads = std::clamp(static_cast<int>(threads), 1, limits.threads);
  limits.memory_per_thread = std::min(limits.memory_per_thread, memory);
  return limits;
}

}  // namespace wheelgrid
