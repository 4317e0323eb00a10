#include "store/blobs.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

void create_synced(const fs::path& folder) {
  if (fs::is_directory(folder)) return;
  create_synced(folder.parent_path());
  fs::create_directory(folder);
  sync_folder(folder.parent_path());
}

}  // namespace

StoredFile Blobs::put(const std::function<void(const Sink&)>& produce) const {
  fs::create_directories(store_ / "incoming");
  const PendingFile file(store_ / "incoming", 0444);
  Sha256 hash;
  StoredFile stored;
  produce([&](std::string_view bytes) {
    hash.update(bytes);
    file.write(bytes);
    stored.size += bytes.size();
  });
  stored.sha256 = hash.finish();
  if (holds_ != nullptr) holds_->add(stored.sha256);
  create_synced(path(stored.sha256).parent_path());
  file.commit(Owned::addressed(path(stored.sha256)));
  return stored;
}

StoredFile Blobs::put_file(const fs::path& file) const {
  return put([&](const Sink& sink) { File(file, O_RDONLY | O_NOFOLLOW).read(sink); });
}

std::string Blobs::put_text(std::string_view text) const {
  std::string digest = sha256(text);
  if (intact(digest)) return digest;
  return put([&](const Sink& sink) { sink(text); }).sha256;
}

fs::path Blobs::path(const std::string& digest) const {
  return store_ / "blobs" / digest.substr(0, 2) / digest;
}

bool Blobs::has(const std::string& digest) const {
  if (holds_ != nullptr) holds_->add(digest);
  return fs::is_regular_file(path(digest));
}

Blobs::Health Blobs::check(const std::string& digest) const {
  if (!has(digest)) return Health::missing;
  return sha256_file(path(digest)) == digest ? Health::intact : Health::damaged;
}

void Blobs::stream(const std::string& digest, const Sink& sink) const {
  const bool present = has(digest);
  Sha256 hash;
  if (present) {
    File(path(digest), O_RDONLY).read([&](std::string_view bytes) {
      hash.update(bytes);
      sink(bytes);
    });
  }
  if (present && hash.finish() == digest) return;
  throw Error(fmt::format("the stored file {} is {}", path(digest).string(),
                          present ? "damaged" : "missing"),
              "`wheelgrid build` makes it again; `wheelgrid artifacts verify` checks the others");
}

std::string Blobs::read(const std::string& digest) const {
  std::string text;
  stream(digest, [&](std::string_view bytes) { text += bytes; });
  return text;
}

void Blobs::copy_out(const std::string& digest, const Owned& destination) const {
  const PendingFile file(destination.path().parent_path());
  stream(digest, [&](std::string_view bytes) { file.write(bytes); });
  file.commit(destination);
}

void Blobs::visit(const std::function<bool(const std::string&)>& each) const {
  for (const fs::path& folder : entries_of(store_ / "blobs")) {
    for (const fs::path& file : entries_of(folder)) {
      const std::string name = file.filename();
      if (is_digest(name) && file == path(name) && fs::is_regular_file(file) && !each(name)) return;
    }
  }
}

bool Blobs::is_empty() const {
  bool is_empty = true;
  // The name alone proves nothing: the folder may hold somebody else's files.
  visit([&](const std::string& digest) { return is_empty = sha256_file(path(digest)) != digest; });
  return is_empty;
}

}  // namespace wheelgrid
