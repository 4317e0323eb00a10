#include "wheel/inspect.hpp"

#include <limits>
#include <map>
#include <tuple>

#include "base/sha256.hpp"
#include "wheel/zip.hpp"

namespace wheelgrid {
namespace {

std::map<std::string, std::string> digests_in(const fs::path& wheel) {
  const ZipReader zip(wheel);
  std::map<std::string, std::string> digests;
  for (const ZipEntry& entry : zip.entries()) {
    Sha256 hash;
    zip.stream(entry, [&](std::string_view bytes) { hash.update(bytes); });
    digests[entry.name] = hash.finish();
  }
  return digests;
}

/// Cuts `mark` and the number behind it off the end of `version`.
std::optional<std::int64_t> take(std::string& version, std::string_view mark) {
  const std::size_t at = version.rfind(mark);
  if (at == std::string::npos) return std::nullopt;
  const auto number = parse_natural(version.substr(at + mark.size()));
  version.erase(at);
  return number;
}

auto order_of(std::string version) {
  constexpr std::int64_t last = std::numeric_limits<std::int64_t>::max();
  const auto dev = take(version, ".dev");
  const auto post = take(version, ".post");
  // A development release with nothing else comes before every pre-release.
  std::pair<std::string, std::int64_t> pre = {dev && !post ? "" : "z", 0};
  for (const char* phase : {"a", "b", "rc"}) {
    if (const auto number = take(version, phase)) pre = {phase, *number};
  }
  std::vector<std::int64_t> release;
  for (const std::string& part : tokens(contains(version, '!') ? version : "0!" + version, "!.")) {
    release.push_back(parse_natural(part).value_or(0));
  }
  while (!release.empty() && release.back() == 0) release.pop_back();
  return std::tuple(release, pre, post.value_or(-1), dev.value_or(last));
}

}  // namespace

Strings files_stating_version(const fs::path& wheel, const std::string& version) {
  constexpr std::uint64_t largest = 1U << 20U;
  const ZipReader zip(wheel);
  Strings files;
  for (const ZipEntry& entry : zip.entries()) {
    if (!entry.name.ends_with(".py") || entry.size > largest) continue;
    const std::string text = zip.read(entry);
    for (std::size_t at = 0; (at = text.find("__version__", at)) != std::string::npos; ++at) {
      const std::string line = text.substr(at, text.find('\n', at) - at);
      if (!contains(line, '=') || !contains(tokens(line, "\"'"), version)) continue;
      files.push_back(entry.name);
      break;
    }
  }
  return files;
}

Strings differing_entries(const fs::path& first, const fs::path& second) {
  auto ours = digests_in(first);
  auto theirs = digests_in(second);
  for (const auto& entry : theirs) ours.try_emplace(entry.first);
  Strings names;
  for (const auto& [name, digest] : ours) {
    if (theirs[name] != digest) names.push_back(name);
  }
  return names;
}

bool is_older_version(const std::string& a, const std::string& b) {
  return order_of(a) < order_of(b);
}

}  // namespace wheelgrid
