#include "store/source/digest_cache.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include "base/owned.hpp"

namespace wheelgrid {
namespace {

/// File times are coarse, so a file this fresh could change again and keep them.
constexpr std::time_t seconds_to_settle = 2;

std::uint64_t nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U +
         static_cast<std::uint64_t>(time.tv_nsec);
}

std::string checksum(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>()(bytes));
}

/// What follows the checksum, if that is right.
std::optional<std::string> read_entries(const fs::path& file) {
  if (!fs::is_regular_file(file)) return std::nullopt;
  const std::string text = read_file(file);
  const std::size_t line_end = text.find('\n');
  std::string bytes = text.substr(line_end + 1);
  if (text.substr(0, line_end) != checksum(bytes)) return std::nullopt;
  return bytes;
}

}  // namespace

bool DigestCache::is_sound(const fs::path& file) { return read_entries(file).has_value(); }

DigestCache::DigestCache(fs::path file)
    : file_(std::move(file)), settled_before_(std::time(nullptr) - seconds_to_settle) {
  const std::string bytes = read_entries(file_).value_or("");
  if (bytes.size() < sizeof(Entry)) return;
  known_.resize(bytes.size() / sizeof(Entry));
  std::memcpy(known_.data(), bytes.data(), known_.size() * sizeof(Entry));
}

std::string DigestCache::digest_of(const std::string& path, const struct stat& status) {
  Entry entry{{std::hash<std::string>()(path), status.st_ino,
               static_cast<std::uint64_t>(status.st_size), nanoseconds(status.st_mtim),
               nanoseconds(status.st_ctim)}};
  const auto found = std::lower_bound(known_.begin(), known_.end(), entry);
  if (found != known_.end() && found->identity == entry.identity) {
    seen_.push_back(*found);
    return {found->digest.begin(), found->digest.end()};
  }
  std::string digest = sha256_file(path);
  // Filesystems that keep no times, such as some read-only images, give all files the first second.
  if (status.st_ctim.tv_sec < settled_before_ && status.st_ctim.tv_sec > 1) {
    std::copy(digest.begin(), digest.end(), entry.digest.begin());
    seen_.push_back(entry);
    learned_ = true;
  }
  return digest;
}

void DigestCache::save() {
  if (file_.empty() || !learned_) return;
  std::sort(seen_.begin(), seen_.end());
  const std::string bytes(reinterpret_cast<const char*>(seen_.data()),
                          seen_.size() * sizeof(Entry));
  fs::create_directories(file_.parent_path());
  Owned::addressed(file_).replace(checksum(bytes) + '\n' + bytes);
}

}  // namespace wheelgrid
