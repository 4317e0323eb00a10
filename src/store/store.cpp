#include "store/store.hpp"

#include <unistd.h>

#include <limits>

#include "base/error.hpp"
#include "store/schema.hpp"

namespace wheelgrid {
namespace {

fs::path database_file(const fs::path& folder, Store::Access access) {
  fs::path file = folder / Store::registry_name;
  if (access == Store::Access::blobs_only) return ":memory:";
  if (access == Store::Access::read)
    return fs::exists(file) && !fs::is_empty(file) ? file : ":memory:";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || ::access(folder.c_str(), W_OK) != 0) {
    const Error cause =
        os_error("write the store " + folder.string(), error ? error.value() : errno);
    throw Error(cause.what(), "name a folder that you may write with --store or WHEELGRID_STORE");
  }
  return file;
}

std::int64_t integer(std::uint64_t value) { return static_cast<std::int64_t>(value); }

}  // namespace

Store::Store(const fs::path& folder, Access access)
    : folder_(fs::weakly_canonical(fs::absolute(folder))),
      holds_(folder_),
      blobs_(folder_, access == Access::write ? &holds_ : nullptr),
      database_(database_file(folder_, access)) {
  migrate(database_);
  if (access == Access::write) start_receipts();
  undo_early_expiries();
}

void Store::record_job(const JobRecord& job) {
  database_.transaction([&] {
    database_.query(
        "INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {job.id, job.run, name(job.step), job.name, job.key, job.source_blob, job.source_commit,
         name(job.outcome.status), name(job.outcome.reason), job.outcome.message,
         integer(job.impure ? 1 : 0), job.started, job.seconds, job.log_blob,
         std::int64_t{job.compiles.hits}, std::int64_t{job.compiles.misses}});
    for (const StoredFile& file : job.outputs) {
      database_.query("INSERT OR IGNORE INTO job_outputs VALUES (?, ?, ?, ?)",
                      {job.id, file.name, file.sha256, integer(file.size)});
    }
  });
}

JobRecord Store::job(const std::string& id) {
  const Strings row =
      database_
          .query(
              "SELECT run, step, name, key, source_blob, source_commit, status, reason, message,"
              " impure, started, seconds, log_blob, compile_hits, compile_misses FROM jobs WHERE "
              "id = ?",
              {id})
          .at(0);
  JobRecord job{.id = id,
                .run = row[0],
                .step = parse_step(row[1]),
                .name = row[2],
                .key = row[3],
                .source_blob = row[4],
                .source_commit = row[5],
                .outcome = {parse_status(row[6]), parse_reason(row[7]), row[8]},
                .impure = row[9] == "1",
                .started = row[10],
                .seconds = std::stod(row[11]),
                .log_blob = row[12],
                .compiles = {std::stoi(row[13]), std::stoi(row[14])}};
  for (const Strings& file : database_.query(
           "SELECT file, sha256, size FROM job_outputs WHERE job = ? ORDER BY file", {id})) {
    job.outputs.push_back({file[0], file[1], std::stoull(file[2])});
  }
  return job;
}

std::optional<JobRecord> Store::find_finished(const std::string& key) {
  const auto rows = database_.query(
      "SELECT id FROM jobs WHERE key = ? AND status IN ('built', 'passed')"
      " ORDER BY rowid DESC LIMIT 1",
      {key});
  if (rows.empty() || standing_failure(key)) return std::nullopt;
  // No falling back on an older attempt: a newer one was forced for some reason.
  JobRecord found = job(rows[0][0]);
  for (const StoredFile& file : found.outputs) {
    if (!blobs_.intact(file.sha256)) return std::nullopt;
  }
  for (std::string* blob : {&found.log_blob, &found.source_blob}) {
    if (!blob->empty() && !blobs_.has(*blob)) blob->clear();
  }
  return found;
}

std::optional<JobRecord> Store::standing_failure(const std::string& key) {
  const auto rows = database_.query(
      "SELECT id, status FROM jobs WHERE key = ? AND key != '' AND step = 'test'"
      " AND status IN ('passed', 'failed') ORDER BY rowid DESC LIMIT 1",
      {key});
  if (rows.empty() || rows[0][1] == name(Status::passed)) return std::nullopt;
  return job(rows[0][0]);
}

std::optional<JobRecord> Store::standing_failure(const CellRecord& cell) {
  for (auto id = cell.jobs.rbegin(); id != cell.jobs.rend(); ++id) {
    const JobRecord attempt = job(*id);
    if (attempt.outcome.status == Status::passed) return standing_failure(attempt.key);
  }
  return std::nullopt;
}

std::optional<JobRecord> Store::last_success(const std::string& matrix_file,
                                             const std::string& cell, Step step,
                                             const std::string& part_job) {
  // A cell may have shared another's job, so only those of parts are known by their names.
  const auto rows = database_.query(
      "SELECT job FROM cell_jobs JOIN jobs ON jobs.id = job JOIN runs ON runs.id = cell_jobs.run"
      " WHERE matrix_file = ?1 AND cell = ?2 AND step = ?3 AND jobs.status IN ('built', 'passed')"
      " AND (name = ?4 OR (?4 = '' AND name NOT LIKE '%/%')) ORDER BY cell_jobs.rowid DESC LIMIT 1",
      {matrix_file, cell, name(step), part_job});
  return rows.empty() ? std::nullopt : std::optional(job(rows[0][0]));
}

void Store::record_cells(const std::string& run, const std::vector<CellRecord>& cells) {
  if (cells.empty()) return;
  database_.transaction([&] {
    for (const CellRecord& cell : cells) record_cell(run, cell);
  });
}

void Store::record_cell_jobs(const std::string& run, const CellRecord& cell) {
  for (const std::string& job : cell.jobs) {
    database_.query("INSERT OR IGNORE INTO cell_jobs VALUES (?, ?, ?)", {run, cell.name, job});
  }
}

void Store::record_cell(const std::string& run, const CellRecord& cell) {
  using namespace std::chrono;
  const std::int64_t now =
      duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  database_.query(
      "UPDATE cells SET status = ?, build_status = ?, test_status = ?, reason = ?, message = ?,"
      " seconds = ?, updated = max(updated + 1, ?) WHERE run = ? AND name = ?",
      {name(cell.outcome.status), name(cell.build_status), name(cell.test_status),
       name(cell.outcome.reason), cell.outcome.message, cell.seconds, now, run, cell.name});
  record_cell_jobs(run, cell);
  database_.query("UPDATE artifacts SET current = 0 WHERE run = ? AND cell = ?", {run, cell.name});
  for (const Artifact& artifact : cell.artifacts) {
    database_.query(
        "INSERT INTO artifacts (run, cell, job, file, sha256, size, created, current)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET current = 1, expired = 0",
        {run, cell.name, artifact.job, artifact.file, artifact.sha256, integer(artifact.size),
         artifact.created});
  }
}

std::vector<CellRecord> Store::cells(const std::string& run) {
  std::map<std::string, Strings> jobs;
  for (const Strings& row :
       database_.query("SELECT cell, job FROM cell_jobs WHERE run = ? ORDER BY rowid", {run})) {
    jobs[row[0]].push_back(row[1]);
  }
  std::vector<CellRecord> cells;
  for (const Strings& row : database_.query(
           "SELECT name, axes, label, optional, status, reason, message, build_status, test_status,"
           " seconds FROM cells WHERE run = ? ORDER BY rowid",
           {run})) {
    cells.push_back({.name = row[0],
                     .axes = row[1],
                     .label = row[2],
                     .optional = row[3] == "1",
                     .outcome = {parse_status(row[4]), parse_reason(row[5]), row[6]},
                     .build_status = parse_status(row[7]),
                     .test_status = parse_status(row[8]),
                     .seconds = std::stod(row[9]),
                     .jobs = jobs[row[0]]});
  }
  return cells;
}

void Store::visit_artifacts(const std::string& run,
                            const std::function<void(std::vector<Artifact>)>& visit) {
  const std::string select =
      "SELECT file, sha256, size, cell, a.run, label, job, created, derived_from, expired, pinned,"
      " EXISTS (SELECT 1 FROM publications WHERE sha256 = a.sha256 AND NOT removed), current, id"
      " FROM artifacts a JOIN cells c ON c.run = a.run AND c.name = a.cell ";
  const auto pass_on = [&](const Database::Rows& rows) {
    std::vector<Artifact> page;
    for (const Strings& row : rows) {
      page.push_back({row[0], row[1], std::stoull(row[2]), blobs_.path(row[1]), row[3], row[4],
                      row[5], row[6], row[7], row[8], row[9] == "1", row[10] == "1", row[11] == "1",
                      row[12] == "1"});
    }
    visit(std::move(page));
  };
  if (!run.empty()) {
    pass_on(database_.query(select + "WHERE a.run = ? AND current ORDER BY c.rowid, file", {run}));
    return;
  }
  for (std::int64_t before = std::numeric_limits<std::int64_t>::max();;) {
    const auto rows = database_.query(
        select +
            "WHERE id < ? AND NOT EXISTS (SELECT 1 FROM artifacts WHERE sha256 = a.sha256 AND"
            " cell = a.cell AND file = a.file AND id > a.id) ORDER BY id DESC LIMIT 2000",
        {before});
    if (rows.empty()) return;
    before = std::stoll(rows.back().back());
    pass_on(rows);
  }
}

std::vector<Artifact> Store::artifacts(const std::string& run) {
  std::vector<Artifact> all;
  visit_artifacts(run, [&](const std::vector<Artifact>& page) {
    all.insert(all.end(), page.begin(), page.end());
  });
  return all;
}

bool Store::has_artifact(const std::string& cell, const std::string& file,
                         const std::string& sha256) {
  return !database_
              .query("SELECT 1 FROM artifacts WHERE sha256 = ? AND cell = ? AND file = ? LIMIT 1",
                     {sha256, cell, file})
              .empty();
}

void Store::record_copy(const Artifact& copy) {
  database_.query(
      "INSERT INTO artifacts (run, cell, job, file, sha256, size, created, current, derived_from)"
      " VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING",
      {copy.run, copy.cell, copy.job, copy.file, copy.sha256, integer(copy.size), copy.created,
       copy.derived_from});
}

std::vector<JobRecord> Store::builds_behind(const Artifact& artifact) {
  const auto finish = deserialize<Manifest>(blobs_.read(job(artifact.job).key));
  std::vector<JobRecord> builds;
  // A cell that was rebuilt has several jobs of each kind, which only their outputs tell apart.
  const auto add = [&](const std::map<std::string, std::string>& files, const std::string& key) {
    const auto file = std::find_if(files.begin(), files.end(),
                                   [](const auto& f) { return !is_internal(f.first); });
    if (file == files.end()) return;
    const auto rows = database_.query(
        "SELECT id FROM cell_jobs JOIN jobs ON id = cell_jobs.job JOIN job_outputs o ON o.job = id"
        " WHERE cell_jobs.run = ?1 AND cell = ?2 AND step = 'build' AND sha256 = ?3"
        " AND ?4 IN (key, '') ORDER BY ?4 = '' AND name NOT LIKE '%/%', jobs.rowid LIMIT 1",
        {artifact.run, artifact.cell, file->second, key});
    if (!rows.empty()) builds.push_back(job(rows[0][0]));
  };
  add(finish.inputs, finish.build);
  if (builds.empty()) throw Error("the store has no record of the build of " + artifact.file);
  for (const PartOutput& part : finish.parts) add(part.files, "");
  return builds;
}

std::optional<std::string> Store::locked_blob(const std::string& request) {
  const auto rows = database_.query("SELECT blob FROM locks WHERE request = ?", {request});
  if (rows.empty() || !blobs_.has(rows[0][0])) return std::nullopt;
  return rows[0][0];
}

void Store::record_lock(const std::string& request, const std::string& blob) {
  database_.query("INSERT OR REPLACE INTO locks VALUES (?, ?)", {request, blob});
}

}  // namespace wheelgrid
