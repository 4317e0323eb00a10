// The part of Retention that tells the age of runs, and expires them.
//
// An expiry by `run.retention` is only a mark until a collection makes it final by clearing the
// run's `expires`. Until then it is taken back if the clock returns.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <set>

#include "base/error.hpp"
#include "store/retention.hpp"

namespace wheelgrid {
namespace {

constexpr std::int64_t longest_pause =
    std::chrono::seconds(Retention::longest_believed_pause).count();

}  // namespace

Overdue Retention::overdue_runs(const Ageing& ageing) const {
  Overdue overdue;
  const std::int64_t now = std::chrono::system_clock::to_time_t(registry_.clock.now());
  std::int64_t next = now;
  std::int64_t leaps = 0;  // Since the run at hand. One that was put right again cancels out.
  for (const Strings& row : registry_.database.query(
           "SELECT id, strftime('%s', started), strftime('%s', expires), expired"
           " FROM runs ORDER BY rowid DESC")) {
    const std::int64_t started = parse_natural(row[1]).value_or(next);
    const auto expires = parse_natural(row[2]);
    if (std::abs(next - started) > longest_pause) leaps += next - started;
    next = started;
    const auto is_due_at = [&](std::int64_t time) {
      return (expires && *expires <= time) ||
             (ageing.older_than && started < time - ageing.older_than->count());
    };
    if (is_due_at(ageing.trust_clock ? now : now - std::max<std::int64_t>(leaps, 0))) {
      overdue.runs.push_back(row[0]);
    } else if (is_due_at(now) && row[3] == "0") {
      ++overdue.doubted;
    }
  }
  return overdue;
}

void Retention::expire(const Strings& runs, Expiry expiry) {
  registry_.database.transaction([&] {
    registry_.database.fill_list("expiring", runs);
    registry_.database.query(
        "UPDATE runs SET expired = 1 WHERE id IN expiring AND NOT expired AND status != 'running'");
    registry_.database.query(
        "UPDATE artifacts SET expired = 1 WHERE run IN (SELECT id FROM runs WHERE runs.expired AND"
        " status != 'running') AND NOT expired AND NOT " +
        std::string(is_spared));
    if (expiry == Expiry::final)
      registry_.database.query("UPDATE runs SET expires = '' WHERE expired AND expires != ''");
  });
}

bool Retention::has_all_files(const std::string& run) const {
  const Strings digests = first_column(registry_.database.query(
      "WITH work AS (SELECT * FROM jobs WHERE run = ?1 OR id IN"
      " (SELECT job FROM cell_jobs WHERE run = ?1))"
      " SELECT sha256 FROM artifacts WHERE run = ?1 UNION SELECT blob FROM run_locks WHERE run = ?1"
      " UNION SELECT key FROM work WHERE key != ''"
      " UNION SELECT sha256 FROM job_outputs WHERE job IN (SELECT id FROM work)",
      {run}));
  return std::all_of(digests.begin(), digests.end(), [&](const std::string& digest) {
    return fs::exists(registry_.blobs.path(digest));
  });
}

void Retention::undo_early_expiries() {
  Strings runs =
      first_column(registry_.database.query("SELECT id FROM runs WHERE expired AND expires != ''"));
  if (runs.empty()) return;
  const Strings due = overdue_runs({}).runs;
  const std::set<std::string> still_due(due.begin(), due.end());
  std::erase_if(runs,
                [&](const auto& run) { return still_due.contains(run) || !has_all_files(run); });
  if (runs.empty()) return;
  try {
    const FileLock gate = registry_.holds.keep_collections_out();
    registry_.database.transaction([&] {
      registry_.database.fill_list("early", runs);
      registry_.database.run_script(
          "DELETE FROM early WHERE item IN (SELECT id FROM runs WHERE expires = '');"
          "UPDATE artifacts SET expired = 0 WHERE run IN early;"
          "UPDATE runs SET expired = 0 WHERE id IN early");
    });
  } catch (const Error&) {
    // A store that cannot be written can still be read.
    return;
  }
}

bool Retention::pin(const Artifact& artifact, bool pinned) {
  const FileLock gate = registry_.holds.keep_collections_out();
  const bool is_here = has_all_files(artifact.run);
  bool is_done = false;
  registry_.commit_with_receipt([&] {
    if (pinned && is_here) {
      registry_.database.query("UPDATE artifacts SET expired = 0 WHERE sha256 = ? AND run = ?",
                               {artifact.sha256, artifact.run});
    }
    is_done = !registry_.database
                   .query(
                       "UPDATE artifacts SET pinned = ? WHERE sha256 = ? AND NOT expired"
                       " RETURNING id",
                       {std::int64_t{pinned}, artifact.sha256})
                   .empty();
  });
  return is_done;
}

}  // namespace wheelgrid
