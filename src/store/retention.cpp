// The part of Store that knows what must be kept.
#include "base/error.hpp"
#include "base/units.hpp"
#include "store/store.hpp"

namespace wheelgrid {

void Store::record_publications(const std::vector<Publication>& publications) {
  commit_with_receipt([&] {
    for (const Publication& publication : publications) {
      database_.query(
          "INSERT INTO publications (target, path, sha256, run, cell, created)"
          " VALUES (?, ?, ?, ?, ?, ?)"
          " ON CONFLICT DO UPDATE SET removed = 0, sha256 = excluded.sha256",
          {publication.target, publication.path, publication.sha256, publication.run,
           publication.cell, utc_now()});
      // A run may have expired since its files were chosen.
      database_.query("UPDATE artifacts SET expired = 0 WHERE sha256 = ? AND run = ?",
                      {publication.sha256, publication.run});
    }
  });
}

void Store::record_removal(const std::string& target, const std::string& path) {
  database_.query("UPDATE publications SET removed = 1 WHERE target = ? AND path = ?",
                  {target, path});
}

std::vector<Publication> Store::publications(const std::string& run) {
  std::vector<Publication> publications;
  for (const Strings& row : database_.query(
           "SELECT target, path, sha256, cell FROM publications WHERE run = ?", {run})) {
    publications.push_back({row[0], row[1], row[2], run, row[3]});
  }
  return publications;
}

void Store::mark_needed(const Strings& expiring) {
  try {
    fill_needed(expiring);
  } catch (const Error& error) {
    if (error.fault() != Fault::disk_full) throw;
    database_.run_script("PRAGMA temp_store = MEMORY");
    fill_needed(expiring);
  }
}

void Store::fill_needed(const Strings& expiring) {
  database_.fill_list("expiring", expiring);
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
    database_.fill_list(table, {});
    database_.query(tables + "INSERT OR IGNORE INTO " + table + ' ' + query);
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
           std::string(snapshot_request) + "%'");
  // Not through blobs_, whose holds would wait for the collection that asks.
  const Blobs unheld(folder_);
  database_.for_each_row("SELECT item FROM manifests", {}, [&](const Strings& row) {
    if (!unheld.intact(row[0])) return;
    for (const std::string& digest : blobs_named_in(unheld.read(row[0])))
      database_.query("INSERT OR IGNORE INTO needed VALUES (?)", {digest});
  });
  database_.query("DELETE FROM needed WHERE item = ''");
}

bool Store::is_needed(const std::string& digest) {
  return !database_.query("SELECT 1 FROM needed WHERE item = ?", {digest}).empty();
}

bool Store::is_output(const std::string& digest) {
  return !database_.query("SELECT 1 FROM outputs WHERE item = ?", {digest}).empty();
}

void Store::visit_needed(const std::function<void(const std::string&)>& visit) {
  database_.for_each_row("SELECT item FROM needed", {}, [&](const Strings& row) { visit(row[0]); });
}

void Store::forget_blobs(const Strings& digests) {
  database_.transaction([&] {
    database_.fill_list("gone", digests);
    database_.run_script(
        "UPDATE jobs SET log_blob = '' WHERE log_blob IN gone;"
        "UPDATE jobs SET source_blob = '' WHERE source_blob IN gone;"
        "DELETE FROM locks WHERE blob IN gone");
  });
}

}  // namespace wheelgrid
