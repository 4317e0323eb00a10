#include "store/retention.hpp"

#include "base/error.hpp"
#include "model/format/key.hpp"
#include "store/lock_table.hpp"

namespace wheelgrid {

void Retention::mark_needed(const Strings& expiring) {
  try {
    fill_needed(expiring);
  } catch (const Error& error) {
    if (error.fault() != Fault::disk_full) throw;
    registry_.database.run_script("PRAGMA temp_store = MEMORY");
    fill_needed(expiring);
  }
}

void Retention::fill_needed(const Strings& expiring) {
  registry_.database.fill_list("expiring", expiring);
  // A run that is over keeps its inputs and records for as long as one of its files is spared.
  const std::string tables =
      "WITH whole AS (SELECT id FROM runs WHERE status = 'running' OR NOT (expired OR id IN "
      "expiring)),"
      " files AS (SELECT run, sha256 FROM artifacts WHERE NOT expired AND (run IN whole OR " +
      std::string(is_spared) +
      ")),"
      " kept AS (SELECT id FROM whole UNION SELECT run FROM files),"
      " used AS (SELECT job, run FROM cell_jobs WHERE run IN kept"
      "  UNION SELECT job, run FROM run_tasks WHERE run IN kept"
      "  UNION SELECT id, run FROM jobs WHERE run IN kept),"
      " work AS (SELECT * FROM jobs WHERE id IN (SELECT job FROM used)) ";
  const auto fill = [&](const std::string& table, const std::string& query) {
    registry_.database.fill_list(table, {});
    registry_.database.query(tables + "INSERT OR IGNORE INTO " + table + ' ' + query);
  };
  fill("outputs", "SELECT sha256 FROM job_outputs");
  fill("manifests", "SELECT key FROM work WHERE step != 'finish' AND key != ''");
  fill("needed",
       "SELECT sha256 FROM files UNION SELECT key FROM work UNION SELECT source_blob FROM work"
       " UNION SELECT log_blob FROM work UNION SELECT matrix_blob FROM runs"
       " UNION SELECT blob FROM run_locks WHERE run IN kept"
       " UNION SELECT sha256 FROM job_outputs JOIN used USING (job)"
       "  WHERE run IN whole OR file LIKE '.wheelgrid/%'"
       " UNION SELECT blob FROM locks WHERE request NOT LIKE '" +
           std::string(LockTable::snapshot_request) + "%'");
  // Not through the registry's blobs, whose holds would wait for the collection that asks.
  const Blobs unheld(registry_.folder);
  registry_.database.for_each_row("SELECT item FROM manifests", {}, [&](const Strings& row) {
    if (!unheld.intact(row[0])) return;
    for (const std::string& digest : blobs_named_in(unheld.read(row[0])))
      registry_.database.query("INSERT OR IGNORE INTO needed VALUES (?)", {digest});
  });
  registry_.database.query("DELETE FROM needed WHERE item = ''");
}

bool Retention::is_needed(const std::string& digest) const {
  return !registry_.database.query("SELECT 1 FROM needed WHERE item = ?", {digest}).empty();
}

bool Retention::is_output(const std::string& digest) const {
  return !registry_.database.query("SELECT 1 FROM outputs WHERE item = ?", {digest}).empty();
}

void Retention::visit_needed(const std::function<void(const std::string&)>& visit) const {
  registry_.database.for_each_row("SELECT item FROM needed", {},
                                  [&](const Strings& row) { visit(row[0]); });
}

void Retention::forget_blobs(const Strings& digests) {
  registry_.database.transaction([&] {
    registry_.database.fill_list("gone", digests);
    registry_.database.run_script(
        "UPDATE jobs SET log_blob = '' WHERE log_blob IN gone;"
        "UPDATE jobs SET source_blob = '' WHERE source_blob IN gone;"
        "DELETE FROM locks WHERE blob IN gone");
  });
}

}  // namespace wheelgrid
