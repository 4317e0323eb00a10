#include "run/wheelhouse.hpp"

#include <fmt/core.h>

#include <map>

namespace wheelgrid {
namespace {

using Sums = std::map<std::string, std::string>;  // Digests by file name.
constexpr const char* sums_name = "SHA256SUMS";

Sums read_sums(const fs::path& folder) {
  Sums sums;
  if (!fs::is_regular_file(folder / sums_name)) return sums;
  for (const std::string& line : split(read_file(folder / sums_name), '\n')) {
    if (line.size() > 66) sums[line.substr(66)] = line.substr(0, 64);
  }
  return sums;
}

void write_sums(const fs::path& folder, const Sums& sums) {
  if (sums == read_sums(folder)) return;
  std::string text;
  for (const auto& [file, digest] : sums) text += fmt::format("{}  {}\n", digest, file);
  if (text.empty()) {
    fs::remove(folder / sums_name);
  } else {
    replace_file(folder / sums_name, text);
  }
}

bool holds(const fs::path& file, const std::string& digest) {
  return fs::is_regular_file(fs::symlink_status(file)) && sha256_file(file) == digest;
}

}  // namespace

Wheelhouse::Wheelhouse(fs::path folder, const Blobs& blobs)
    : folder_(std::move(folder)), blobs_(blobs) {
  // Ignoring itself keeps the checkout clean, and the wheels out of later snapshots.
  if (fs::create_directories(folder_)) write_file(folder_ / ".gitignore", "*\n");
}

void Wheelhouse::place(const std::string& cell, const std::vector<Artifact>& artifacts) const {
  const fs::path folder = folder_ / cell;
  Sums sums;
  for (const Artifact& artifact : artifacts) sums[artifact.file] = artifact.sha256;
  for (const auto& [file, digest] : read_sums(folder)) {
    const bool inside = !file.starts_with('/') && !contains(split(file, '/'), "..");
    if (inside && !sums.contains(file) && holds(folder / file, digest)) fs::remove(folder / file);
  }
  for (const auto& [file, digest] : sums) {
    if (holds(folder / file, digest)) continue;
    fs::create_directories((folder / file).parent_path());
    blobs_.copy_out(digest, folder / file);
  }
  write_sums(folder, sums);
  if (fs::is_directory(folder) && fs::is_empty(folder)) fs::remove(folder);
}

void Wheelhouse::write_summary() const {
  Sums all;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (!entry.is_directory()) continue;
    for (const auto& [file, digest] : read_sums(entry.path())) {
      if (fs::exists(entry.path() / file)) all[entry.path().filename() / file] = digest;
    }
  }
  write_sums(folder_, all);
}

}  // namespace wheelgrid
