#include "store/holds.hpp"

#include <fcntl.h>

#include <fstream>

#include "base/sha256.hpp"

namespace wheelgrid {

Holds::Holds(const fs::path& store)
    : gate_(store / "holds.lock"), file_(store / "holds" / random_hex(16)) {}

Holds::~Holds() { remove_tree(file_); }

void Holds::add(const std::string& digest) {
  const std::scoped_lock lock(mutex_);
  if (held_.contains(digest)) return;
  const FileLock gate = FileLock::share(gate_);
  if (!alive_) alive_.emplace(FileLock::acquire(file_, {}));
  File(file_, O_WRONLY | O_APPEND).write(digest + '\n');
  held_.insert(digest);
}

Holds::Freeze::Freeze(const fs::path& store) : lock(FileLock::acquire(store / "holds.lock", {})) {
  fs::create_directories(store / "holds");
  for (const auto& entry : fs::directory_iterator(store / "holds")) {
    if (!FileLock::is_held(entry.path())) remove_tree(entry.path());
    std::ifstream file(entry.path());
    for (std::string digest; file >> digest;) held.insert(digest);
  }
}

}  // namespace wheelgrid
