#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "model/records.hpp"
#include "store/registry.hpp"

namespace wheelgrid {

/// Which runs are too old, beside those that `run.retention` says are.
struct Ageing {
  std::optional<std::chrono::seconds> older_than;
  bool trust_clock = false;
};

struct Overdue {
  Strings runs;
  std::size_t doubted = 0;  // Those that would be among them if the clock were trusted.
};

/// Knows what a store must keep, and for how long.
class Retention {
 public:
  /// A longer time between two runs, or since the last, is taken for a leap of the clock.
  static constexpr std::chrono::days longest_believed_pause{90};

  explicit Retention(Registry& registry) : registry_(registry) {}

  /// Leaps of the clock add nothing to a run's age.
  [[nodiscard]] Overdue overdue_runs(const Ageing& ageing) const;
  enum class Expiry { reversible, final };
  /// Marks as expired these runs, and their artifacts that are neither pinned nor published.
  void expire(const Strings& runs, Expiry expiry);
  void undo_early_expiries();
  /// Pinning also takes back an expiry. False if it is too late for that.
  bool pin(const Artifact& artifact, bool pinned);

  /// Works out which blobs would still be needed if `expiring` expired, for the next three to tell.
  /// The answer lies in a temporary table, since it can be large.
  void mark_needed(const Strings& expiring = {});
  [[nodiscard]] bool is_needed(const std::string& digest) const;
  /// Whether some job gave a file with this digest.
  [[nodiscard]] bool is_output(const std::string& digest) const;
  void visit_needed(const std::function<void(const std::string&)>& visit) const;
  /// Makes rows stop naming a log, snapshot or lock that is about to be deleted.
  void forget_blobs(const Strings& digests);

 private:
  static constexpr const char* is_spared =
      "(pinned OR sha256 IN (SELECT sha256 FROM publications WHERE NOT removed))";

  void fill_needed(const Strings& expiring);
  [[nodiscard]] bool has_all_files(const std::string& run) const;

  Registry& registry_;
};

}  // namespace wheelgrid
