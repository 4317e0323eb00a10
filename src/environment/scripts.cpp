#include "environment/scripts.hpp"

#include <map>
#include <string_view>

#include "base/sha256.hpp"
#include "environment/layers.hpp"

namespace wheelgrid {
namespace {

const std::map<std::string_view, std::string_view>& scripts() {
  static const std::map<std::string_view, std::string_view> all = {
#include "job_scripts.inc"
  };
  return all;
}

}  // namespace

void write_scripts(const fs::path& folder) {
  for (const auto& [name, text] : scripts()) write_file(folder / name, text);
}

std::string_view script_text(std::string_view name) { return scripts().at(name); }

const std::string& driver_digest() {
  static const std::string digest = [] {
    std::string all = layer_format;
    for (const auto& [name, text] : scripts()) all.append(name).append(sha256(text));
    return sha256(all);
  }();
  return digest;
}

}  // namespace wheelgrid
