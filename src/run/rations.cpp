#include "run/rations.hpp"

#include <fmt/core.h>

#include <utility>

namespace wheelgrid {

std::string Rations::request(const PlannedBuild& build) const {
  return fmt::format("ration\n{}\n{} {} {} {}", matrix_file_, build.family, budget_.memory,
                     build.limits.memory_per_thread, build.limits.threads);
}

Rations::Ration& Rations::ration_of(const PlannedBuild& build) {
  const auto [entry, is_first] = rations_.try_emplace(request(build));
  if (is_first && !locks_.refreshing()) {
    const Strings words = tokens(locks_.find(entry->first, LockBook::Reach::local).value_or(""));
    if (words.size() == 2) entry->second = {std::stoi(words[0]), std::stoull(words[1])};
  }
  return entry->second;
}

Limits Rations::limits_for(const PlannedBuild& build) {
  const std::scoped_lock lock(mutex_);
  Limits limits = build.limits;
  if (const Ration& ration = ration_of(build); ration.threads > 0) {
    limits.threads = ration.threads;
    limits.memory_per_thread = ration.memory_per_thread;
  }
  return limits;
}

bool Rations::tighten(const PlannedBuild& build, int threads, std::uint64_t memory_per_thread) {
  if (threads == 1 && memory_per_thread >= budget_.memory) return false;
  const std::scoped_lock lock(mutex_);
  Ration& ration = ration_of(build);
  const int half = std::max(threads / 2, 1);
  ration = {
      ration.threads > 0 ? std::min(ration.threads, half) : half,
      std::max(ration.memory_per_thread,
               threads > 1 ? std::min(2 * memory_per_thread, budget_.memory) : budget_.memory),
      true};
  return true;
}

void Rations::remember(const PlannedBuild& build) {
  const std::scoped_lock lock(mutex_);
  Ration& ration = ration_of(build);
  // A refresh that needed no tightening also ends an old ration.
  if (!std::exchange(ration.is_new, false) && !locks_.refreshing()) return;
  locks_.record(request(build), fmt::format("{} {}", ration.threads, ration.memory_per_thread),
                LockBook::Reach::local);
}

}  // namespace wheelgrid
