#include "matrix/schedule/retries.hpp"

#include <algorithm>

namespace wheelgrid {

Limits MemoryShare::applied_to(Limits limits) const {
  if (threads == 0) return limits;
  limits.threads = threads;
  limits.memory_per_thread = per_thread;
  return limits;
}

std::optional<MemoryShare> tighten(const MemoryShare& known, const MemoryShare& given,
                                   std::uint64_t budget) {
  if (given.threads == 1 && given.per_thread >= budget) return std::nullopt;
  const int half = std::max(given.threads / 2, 1);
  return MemoryShare{known.threads > 0 ? std::min(known.threads, half) : half,
                     std::max(known.per_thread,
                              given.threads > 1 ? std::min(2 * given.per_thread, budget) : budget)};
}

bool wants_more_memory(Step step, const Outcome& outcome) {
  return outcome.reason == Reason::oom && step != Step::test;
}

bool may_retry(const Outcome& outcome, int retries_used, int retries_allowed) {
  return outcome.status == Status::failed && outcome.reason != Reason::disk_full &&
         retries_used < retries_allowed;
}

}  // namespace wheelgrid
