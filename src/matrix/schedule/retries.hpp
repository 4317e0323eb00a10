#pragma once

#include <cstdint>
#include <optional>

#include "model/recipe.hpp"
#include "model/status.hpp"

namespace wheelgrid {

// When a job that has failed is tried again, and with what.

/// How little a family of builds must be given, as learned from kills for memory.
struct MemoryShare {
  int threads = 0;  // 0 while there has been none.
  std::uint64_t per_thread = 0;

  [[nodiscard]] Limits applied_to(Limits limits) const;
};

/// After a kill of a job that had `given`: half the threads in the same memory, and at last the
/// whole budget for one. Empty if it had that already.
std::optional<MemoryShare> tighten(const MemoryShare& known, const MemoryShare& given,
                                   std::uint64_t budget);

/// Whether a failure is answered with a smaller share, and not with one of `run.retries`.
bool wants_more_memory(Step step, const Outcome& outcome);
bool may_retry(const Outcome& outcome, int retries_used, int retries_allowed);

}  // namespace wheelgrid
