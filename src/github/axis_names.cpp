#include "github/axis_names.hpp"

#include <fmt/core.h>

#include <cctype>
#include <set>

#include "matrix/pattern.hpp"

namespace wheelgrid {
namespace {

std::string meaning_of(const std::string& key) {
  static const std::map<std::string, Strings> usual = {
      {"python", tokens("python pythonversion pythonver py pyver pyversion")},
      {"arch", tokens("arch architecture cpuarch")},
      {"os", {"os"}},
      {"compiler", tokens("compiler cc")},
      {"accel", tokens("accel accelerator")},
      {"cuda", tokens("cuda cudaversion cudaver cuversion desiredcuda")},
      {"rocm", tokens("rocm rocmversion rocmver")}};
  for (const auto& [meaning, keys] : usual) {
    if (contains(keys, join(tokens(lower(key), "-_"), ""))) return meaning;
  }
  return {};
}

/// The value for a built-in axis; empty if there is none.
std::string value_for(const std::string& meaning, const std::string& written) {
  std::string text = lower(written);
  if (meaning == "python") {
    if (text.starts_with("cp3") || text.starts_with("py3")) {
      text = "3." + replace_all(split(text.substr(3), '-')[0], ".", "");
    }
    return parse_python(text) ? text : "";
  }
  if (meaning == "arch") return parse_arch(text) ? text : "";
  if (meaning == "compiler") return parse_compiler(text) ? text : "";
  if (meaning == "os") return contains(Strings{"linux", "macos", "windows"}, text) ? text : "";
  if (meaning == "runner") {
    if (text.starts_with("macos")) return "macos";
    return text.starts_with("windows") ? "windows" : "linux";
  }
  if (text == "none" || text == "false") return "cpu";
  if (parse_accel(text)) return text;
  if (meaning == "cuda" && parse_accel("cu" + text) && !contains(text, '.')) return "cu" + text;
  return parse_accel(meaning + text) ? meaning + text : "";
}

const Leaf* find_leaf(const Leaves& leaves, const Strings& path) {
  const auto found = std::find_if(leaves.begin(), leaves.end(),
                                  [&](const Leaf& leaf) { return leaf.path == path; });
  return found == leaves.end() || found->text.empty() ? nullptr : &*found;
}

/// Claims a built-in axis for `path` in each combination that has it. False, with no claim, if a
/// value does not fit or another key has the axis in one of those.
bool claim(const std::vector<Leaves>& combinations, const Strings& path, const std::string& meaning,
           std::set<std::size_t>& claimed) {
  std::set<std::size_t> wanted;
  for (std::size_t index = 0; index < combinations.size(); ++index) {
    const Leaf* leaf = find_leaf(combinations[index], path);
    if (leaf == nullptr) continue;
    if (value_for(meaning, leaf->text).empty() || claimed.contains(index)) return false;
    wanted.insert(index);
  }
  claimed.merge(wanted);
  return true;
}

std::string own_name(const Strings& path, std::set<std::string>& taken) {
  std::string name = join(path, "-");
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_') c = '-';
  }
  while (name.empty() || !taken.insert(lower(name)).second) name += "-value";
  return name;
}

}  // namespace

AxisNames::AxisNames(const std::vector<Leaves>& combinations, Strings& notes) {
  const Strings reserved =
      tokens("vars env run release project gpu-archs defaults include exclude row");
  std::set<std::string> taken(reserved.begin(), reserved.end());
  taken.insert(built_in_axes().begin(), built_in_axes().end());
  std::map<std::string, std::set<std::size_t>> claimed;
  for (const Leaves& combination : combinations) {
    for (const Leaf& leaf : combination) {
      const auto [entry, is_new] = axes_.try_emplace(leaf.path);
      if (!is_new) continue;
      const std::string meaning = meaning_of(leaf.path.back());
      const std::string built_in = meaning == "cuda" || meaning == "rocm" ? "accel" : meaning;
      if (!meaning.empty() && claim(combinations, leaf.path, meaning, claimed[built_in])) {
        entry->second = {built_in, meaning};
      } else if (meaning == "os" && claim(combinations, leaf.path, "runner", claimed["os"])) {
        entry->second = {own_name({"runner"}, taken), "runner"};
      } else {
        entry->second = {own_name(leaf.path, taken)};
        if (meaning.empty() && entry->second.name == join(leaf.path, "-")) continue;
        notes.push_back(
            fmt::format("the meaning of matrix.{}: as the axis \"{}\" it chooses no toolchain",
                        join(leaf.path, "."), entry->second.name));
      }
    }
  }
  const auto is_arm_runner = [&](const Leaf& leaf) {
    return axes_[leaf.path].meaning == "runner" && leaf.text.ends_with("-arm");
  };
  for (const Leaves& combination : combinations) {
    if (std::any_of(combination.begin(), combination.end(), is_arm_runner)) {
      arch_follows_runner_ = claimed["arch"].empty();
    }
  }
}

Leaves AxisNames::translate(const Leaves& leaves) const {
  Leaves result;
  for (const Leaf& leaf : leaves) {
    const auto found = axes_.find(leaf.path);
    const Axis axis = found != axes_.end() ? found->second : Axis{join(leaf.path, "-")};
    if (leaf.text.empty()) continue;
    if (axis.meaning.empty() || axis.meaning == "runner") {
      // An axis holds no template.
      result.push_back({{axis.name}, replace_all(leaf.text, "${{", "{{"), leaf.quoted});
    }
    if (axis.meaning.empty()) continue;
    result.push_back(
        {{axis.meaning == "runner" ? "os" : axis.name}, value_for(axis.meaning, leaf.text), true});
    if (axis.meaning == "runner" && arch_follows_runner_) {
      result.push_back({{"arch"}, leaf.text.ends_with("-arm") ? "aarch64" : "x86_64", true});
    }
  }
  return result;
}

}  // namespace wheelgrid
