#include "store/holds.hpp"

#include <fcntl.h>

#include <fstream>

#include "base/owned.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace wheelgrid {
namespace {

constexpr std::size_t name_digits = 16;

void remove_holds(const fs::path& path) {
  const auto file = Owned::file(path, [](const fs::path& found) {
    const Strings lines = tokens(read_file(found), "\n");
    return std::all_of(lines.begin(), lines.end(), is_digest);
  });
  if (file) file->remove();
}

}  // namespace

Holds::Holds(const fs::path& store)
    : gate_(store / "holds.lock"), file_(store / "holds" / random_hex(name_digits)) {}

Holds::~Holds() { remove_holds(file_); }

void Holds::add(const std::string& digest) {
  const std::scoped_lock lock(mutex_);
  if (held_.contains(digest)) return;
  const FileLock gate = keep_collections_out();
  if (!alive_) alive_.emplace(FileLock::acquire(file_, {}));
  File(file_, O_WRONLY | O_APPEND).write(digest + '\n');
  held_.insert(digest);
}

Holds::Freeze::Freeze(const fs::path& store) : lock(FileLock::acquire(store / "holds.lock", {})) {
  for (const fs::path& path : entries_of(store / "holds")) {
    if (!is_hex(path.filename().native(), name_digits)) continue;
    if (!FileLock::is_held(path)) {
      remove_holds(path);
      continue;
    }
    std::ifstream file(path);
    for (std::string digest; file >> digest;) held.insert(digest);
  }
}

}  // namespace wheelgrid
