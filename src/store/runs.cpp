// The part of Store that keeps runs, and knows which are alive.
#include "base/error.hpp"
#include "base/sha256.hpp"
#include "store/store.hpp"

namespace wheelgrid {
namespace {

bool has_run_lock(const fs::path& folder) { return fs::is_empty(folder / ".alive"); }

}  // namespace

FileLock Store::begin_run(const RunRecord& run, const std::vector<CellRecord>& cells) {
  const auto refuse_if_running = [&] {
    // Those who only ask whether it is alive hold the lock too, for a moment.
    if (database_.query("SELECT 1 FROM runs WHERE id = ? AND status = 'running'", {run.id}).empty())
      return;
    throw Error("run " + run.id + " is still going",
                "wait for it, or end it with `wheelgrid cancel`", Fault::usage);
  };
  const Owned live = Owned::make_folder(live_logs(run.id), has_run_lock);
  FileLock alive = FileLock::acquire(live.path() / ".alive", {}, refuse_if_running);
  (live / ".stop").remove();
  commit_with_receipt([&] {
    database_.query(
        "INSERT INTO runs (id, started, status, matrix_file, profile, date, matrix_blob, run_group,"
        " expires, wheelgrid_version) VALUES (?, ?, 'running', ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET status = 'running'",
        {run.id, run.started, run.matrix_file, run.profile, run.date, run.matrix_blob, run.group,
         run.expires, WHEELGRID_VERSION});
    for (const auto& [kind, value] : run.inputs) {
      database_.query("INSERT INTO run_inputs VALUES (?, ?, ?)", {run.id, kind, value});
    }
    for (const CellRecord& cell : cells) {
      database_.query(
          "INSERT OR IGNORE INTO cells (run, name, axes, label, optional, status, build_status,"
          " test_status) VALUES (?, ?, ?, ?, ?, 'running', 'running', 'not-run')",
          {run.id, cell.name, cell.axes, cell.label, std::int64_t{cell.optional}});
    }
  });
  return alive;
}

void Store::end_run(const RunRecord& run) {
  commit_with_receipt([&] {
    database_.query("UPDATE runs SET status = ?, seconds = seconds + ? WHERE id = ?",
                    {name(run.status), run.seconds, run.id});
  });
  live_folder(run.id).remove();
}

Owned Store::live_folder(const std::string& run) const {
  if (auto folder = Owned::folder(live_logs(run), has_run_lock)) return *folder;
  throw Error(live_logs(run).string() + " is gone");
}

fs::path Store::live_log(const std::string& run, const std::string& job_name) const {
  return live_logs(run) / (sha256(job_name).substr(0, 16) + ".log");
}

bool Store::is_alive(const std::string& run) const {
  return FileLock::is_held(live_logs(run) / ".alive");
}

void Store::request_stop(const std::string& run, const std::string& why) const {
  try {
    (live_folder(run) / ".stop").replace(why);
  } catch (const Error&) {
    if (is_alive(run)) throw;
  }
}

std::string Store::stop_request(const std::string& run) const {
  const fs::path file = live_logs(run) / ".stop";
  return fs::exists(file) ? read_file(file) : "";
}

Strings Store::live_runs_of(const std::string& group) {
  Strings runs = first_column(database_.query(
      "SELECT id FROM runs WHERE run_group = ? AND status = 'running' ORDER BY rowid", {group}));
  std::erase_if(runs, [&](const std::string& run) { return !is_alive(run); });
  return runs;
}

void Store::close_dead_runs() {
  Strings dead = first_column(database_.query("SELECT id FROM runs WHERE status = 'running'"));
  std::erase_if(dead, [&](const std::string& run) { return is_alive(run); });
  for (const std::string& run : dead) {
    database_.transaction([&] {
      database_.query("UPDATE runs SET status = 'cancelled' WHERE id = ? AND status = 'running'",
                      {run});
      database_.query(
          "UPDATE cells SET status = 'cancelled', message = 'wheelgrid was killed',"
          " build_status = replace(build_status, 'running', 'cancelled'),"
          " test_status = replace(test_status, 'running', 'cancelled')"
          " WHERE run = ? AND status = 'running'",
          {run});
    });
  }
}

std::vector<RunRecord> Store::runs_where(const std::string& condition,
                                         const std::vector<Database::Argument>& arguments) {
  std::vector<RunRecord> runs;
  for (const Strings& row : database_.query(
           "SELECT id, started, runs.seconds, runs.status, matrix_file, profile, date, matrix_blob,"
           " count(name), count(CASE WHEN cells.status IN ('built', 'cached') THEN 1 END), "
           "run_group"
           " FROM runs LEFT JOIN cells ON run = id WHERE " +
               condition +
               " GROUP BY id"
               " ORDER BY runs.rowid DESC",
           arguments)) {
    RunRecord run{row[0], row[1], std::stod(row[2]),  parse_status(row[3]), row[4], row[5], row[6],
                  row[7], {},     std::stoul(row[8]), std::stoul(row[9]),   row[10]};
    if (run.status == Status::running && !is_alive(run.id)) run.status = Status::cancelled;
    for (const Strings& input : database_.query(
             "SELECT kind, value FROM run_inputs WHERE run = ? ORDER BY rowid", {run.id})) {
      run.inputs.emplace_back(input[0], input[1]);
    }
    runs.push_back(std::move(run));
  }
  return runs;
}

std::vector<RunRecord> Store::runs() { return runs_where("1", {}); }

RunRecord Store::run(const std::string& id) { return runs_where("id = ?", {id}).at(0); }

Status Store::status_by_cells(const std::string& run) {
  Status worst = Status::built;
  bool is_unfinished = false;
  for (const CellRecord& cell : cells(run)) {
    if (cell.optional) continue;
    worst = std::max(worst, cell.outcome.status);
    is_unfinished = is_unfinished || cell.outcome.status == Status::not_run;
  }
  if (worst == Status::skipped) return Status::failed;
  return is_unfinished && succeeded(worst) ? Status::not_run : worst;
}

std::map<std::string, SharedTask> Store::shared_tasks(const std::string& run) {
  std::map<std::string, SharedTask> tasks;
  for (const Strings& row :
       database_.query("SELECT task, shard, job FROM run_tasks WHERE run = ?", {run})) {
    tasks[row[0]] = {row[1], row[2]};
  }
  return tasks;
}

void Store::record_shared_tasks(const std::string& run,
                                const std::map<std::string, SharedTask>& tasks) {
  if (tasks.empty()) return;
  database_.transaction([&] {
    for (const auto& [task, state] : tasks) {
      database_.query(
          "INSERT INTO run_tasks VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET"
          " shard = iif(?3 = '', shard, ?3), job = iif(?4 = '', job, ?4)",
          {run, task, state.shard, state.job});
    }
  });
}

std::map<std::string, std::string> Store::run_locks(const std::string& run) {
  std::map<std::string, std::string> locks;
  for (const Strings& row :
       database_.query("SELECT request, blob FROM run_locks WHERE run = ?", {run})) {
    locks[row[0]] = row[1];
  }
  return locks;
}

void Store::record_run_locks(const std::string& run,
                             const std::map<std::string, std::string>& locks) {
  if (locks.empty()) return;
  database_.transaction([&] {
    for (const auto& [request, blob] : locks) {
      database_.query("INSERT OR REPLACE INTO run_locks VALUES (?, ?, ?)", {run, request, blob});
    }
  });
}

}  // namespace wheelgrid
