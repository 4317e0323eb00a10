#include "agent/compile/pool.hpp"

#include <fcntl.h>

#include <cerrno>
#include <thread>

#include "base/error.hpp"

namespace wheelgrid {
namespace {

/// Locks one of `count` ranges of `size` bytes, of which the first is at `start`.
bool lock_one(const File& file, std::uint64_t start, std::uint64_t size, std::uint64_t count) {
  for (std::uint64_t next = 0; next < count; ++next) {
    struct flock range{};
    range.l_type = F_WRLCK;
    range.l_start = static_cast<off_t>(start + next * size);
    range.l_len = static_cast<off_t>(size);
    // A filesystem that has no locks bounds nothing, and must not stop the build.
    if (::fcntl(file.descriptor(), F_OFD_SETLK, &range) == 0 ||
        (errno != EAGAIN && errno != EACCES))
      return true;
  }
  return false;
}

}  // namespace

std::optional<Slot> Slot::try_take(const CorePool& pool) {
  Slot slot;
  if (pool.file.empty()) return slot;
  if (pool.own_cores > 0 && !lock_one(slot.locks_.emplace_back(pool.own_file, O_RDWR | O_CREAT), 0,
                                      1, static_cast<std::uint64_t>(pool.own_cores)))
    return std::nullopt;
  const File& shared = slot.locks_.emplace_back(pool.file, O_RDWR | O_CREAT);
  const auto cores = static_cast<std::uint64_t>(std::max(pool.cores, 1));
  // What wants more than there is runs alone, rather than never.
  const std::uint64_t memory = std::min(pool.memory_per_step, pool.memory);
  constexpr std::uint64_t most_tried = 4096;
  if (!lock_one(shared, 0, 1, cores) ||
      (memory > 0 && !lock_one(shared, cores, memory, std::min(pool.memory / memory, most_tried))))
    return std::nullopt;
  return slot;
}

Slot Slot::take(const CorePool& pool, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (auto slot = try_take(pool)) return std::move(*slot);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  throw Cancelled();
}

}  // namespace wheelgrid
