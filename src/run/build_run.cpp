#include "run/build_run.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "run/control.hpp"
#include "run/courier.hpp"
#include "run/setup.hpp"

namespace wheelgrid {
namespace {

RunRecord new_run(const MatrixRequest& request, const Matrix& matrix, const BuildOptions& options,
                  const Blobs& blobs) {
  RunRecord run{.id = options.run,
                .started = utc_now(),
                .matrix_file = matrix_file_of(request),
                .profile = request.profile,
                .date = request.date,
                .matrix_blob = blobs.put_text(matrix.text),
                .cells = matrix.cells.size()};
  if (!options.note.empty()) run.inputs.emplace_back("rebuild", options.note);
  if (!run.id.empty()) return run;
  if (matrix.run.retention) run.expires = utc_in(*matrix.run.retention);
  run.id = fmt::format("{}-{}", join(tokens(run.started.substr(0, 10), "-"), ""), random_hex(12));
  run.group = options.group.empty() ? matrix.run.group : options.group;
  for (const std::string& value : request.assignments) run.inputs.emplace_back("set", value);
  for (const std::string& value : request.only) run.inputs.emplace_back("only", value);
  for (const std::string& value : request.names) run.inputs.emplace_back("name", value);
  for (const auto& [name, value] : matrix.env_read) {
    run.inputs.emplace_back("env", fmt::format("{}={}", name, value));
  }
  return run;
}

void describe_sources(Setup& setup, const Matrix& matrix, const std::stop_token& stop,
                      RunRecord& run) {
  std::set<std::string> commits;
  for (const Job& job : setup.graph.jobs) {
    if (!job.source.commit.empty()) commits.insert(job.source.listing + ' ' + job.source.commit);
  }
  for (const std::string& commit : commits) run.inputs.emplace_back("commit", commit);
  if (setup.locks.refreshing()) run.inputs.emplace_back("refresh", "");
  // Asking takes as long as the rest of an unchanged run, and only a release needs to know.
  if (std::all_of(matrix.cells.begin(), matrix.cells.end(),
                  [](const Cell& cell) { return cell.channel.empty(); }))
    return;
  Strings paths = setup.sources.uncommitted(stop);
  paths.resize(std::min<std::size_t>(paths.size(), 10));
  for (const std::string& path : paths) run.inputs.emplace_back("uncommitted", path);
}

void record_deal(const Graph& graph, const BuildOptions& options, const std::string& run,
                 Store& store) {
  std::map<std::string, SharedTask> tasks;
  for (const auto& [task, shard] : options.deal(graph, run))
    tasks[graph.jobs[task].identity()].shard = shard;
  store.record_shared_tasks(run, tasks);
}

}  // namespace

MatrixRequest recorded_request(const RunRecord& run, const Blobs& blobs) {
  MatrixRequest request{.file = run.matrix_file,
                        .text = blobs.read(run.matrix_blob),
                        .profile = run.profile,
                        .date = run.date};
  for (const auto& [kind, value] : run.inputs) {
    if (kind == "set") request.assignments.push_back(value);
    const std::size_t equals = value.find('=');
    if (kind == "env") request.env[value.substr(0, equals)] = value.substr(equals + 1);
  }
  return request;
}

RunReport run_matrix(const MatrixRequest& request, const Matrix& matrix,
                     const BuildOptions& options, Store& store, Observer& observer,
                     const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  RunRecord run = new_run(request, matrix, options, store.blobs());
  Setup setup(request, matrix, options, run.id, store, observer, stop);
  Graph& graph = setup.graph;
  Courier courier(setup, options, observer);
  if (options.run.empty()) describe_sources(setup, matrix, stop, run);

  store.close_dead_runs();
  store.expire(store.overdue_runs({}).runs, Store::Expiry::reversible);
  const FileLock alive =
      store.begin_run(run, options.trial ? std::vector<CellRecord>() : graph.cells);
  RunControl control(store, run.id, stop);
  if (!run.group.empty()) control.join_group(run.group);
  run.cells = courier.cell_count();
  const Budget budget = setup.runner->budget();
  observer.run_started(run, budget);
  JobExecutor executor(setup.services(observer), graph.jobs, setup.settings);
  const auto conclude = [&](std::size_t task, Outcome outcome) {
    if (outcome.status == Status::cancelled) outcome.status = control.status(outcome.status);
    for (const CellRecord* cell : graph.conclude(task, outcome, store, run.id)) courier.add(*cell);
    courier.add(graph.jobs[task]);
    if (outcome.status == Status::built) courier.deliver();
    if (matrix.run.fail_fast && graph.has_failed()) control.fail_fast();
  };
  const auto tick = [&] {
    courier.deliver();
    control.poll();
  };
  run_tasks(graph.tasks(), executor, budget, control.stop(), {conclude, tick});
  courier.finish();
  if (options.deal && !control.stop().stop_requested()) record_deal(graph, options, run.id, store);

  run.status = control.status(graph.status());
  run.seconds = seconds_since(start);
  RunReport report{run, std::move(graph.cells), {}, {}, control.superseded_by()};
  std::erase_if(report.cells, [&](const CellRecord& cell) { return !courier.concerns(cell); });
  if (!options.run.empty() || options.deal) run.status = store.status_by_cells(run.id);
  store.end_run(run);
  for (auto& entry : graph.setbacks) report.setbacks.push_back(std::move(entry.second));
  for (const Job& job : graph.jobs) {
    report.compiles.hits += job.compiles.hits;
    report.compiles.misses += job.compiles.misses;
  }
  return report;
}

}  // namespace wheelgrid
