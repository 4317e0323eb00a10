#include "run/build_run.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "run/changes.hpp"
#include "run/local_executor.hpp"
#include "run/wheelhouse.hpp"
#include "run/work_folder.hpp"

namespace wheelgrid {
namespace {

std::string matrix_file_of(const MatrixRequest& request) {
  return fs::weakly_canonical(fs::absolute(request.file));
}

RunRecord new_run(const MatrixRequest& request, const Matrix& matrix, const Blobs& blobs) {
  RunRecord run{.started = utc_now(),
                .matrix_file = matrix_file_of(request),
                .profile = request.profile,
                .date = request.date,
                .matrix_blob = blobs.put_text(matrix.text),
                .cells = matrix.cells.size()};
  run.id = fmt::format("{}-{}", join(tokens(run.started.substr(0, 10), "-"), ""), random_hex(12));
  for (const std::string& value : request.assignments) run.inputs.emplace_back("set", value);
  for (const std::string& value : request.only) run.inputs.emplace_back("only", value);
  for (const std::string& value : request.names) run.inputs.emplace_back("name", value);
  for (const auto& [name, value] : matrix.env_read) {
    run.inputs.emplace_back("env", fmt::format("{}={}", name, value));
  }
  return run;
}

ExecutorOptions executor_options(const MatrixRequest& request, const Matrix& matrix,
                                 const BuildOptions& options) {
  const bool nightly = std::any_of(matrix.cells.begin(), matrix.cells.end(),
                                   [](const Cell& cell) { return cell.channel == "nightly"; });
  Budget budget{options.threads > 0 ? options.threads : usable_cores(),
                options.memory > 0 ? options.memory : matrix.run.memory};
  // The rest is left to wheelgrid and the system, so that the kernel need not pick a victim.
  if (budget.memory == 0) budget.memory = usable_memory() / 20 * 19;
  return {options.force, options.refresh || matrix.run.refresh.value_or(nightly), options.labels,
          budget, matrix_file_of(request)};
}

/// A planned matrix with its sources in the store, and a place to work in.
struct Setup {
  Setup(const MatrixRequest& request, const Matrix& matrix, const BuildOptions& options,
        const std::string& run, Store& store, Observer& observer, const std::stop_token& stop)
      : plan(make_plan(matrix)),
        graph(plan),
        engines(options.engine),
        work(options.cache, run, engines),
        site{store, engines, work.cache(), work.path(), run},
        sources(site, request.file, options.out) {
    JobLog log("source", {}, {}, observer, stop);
    log.phase("snapshot");
    for (Job& job : graph.jobs) {
      if (job.step != Step::build) continue;
      job.source = sources.lock(job.build->source, job.build->git, job.build->recipe, log);
    }
    log.rest();
  }

  Plan plan;
  Graph graph;
  Engines engines;
  WorkFolder work;
  Site site;
  Sources sources;
};

void compare_with_last(Forecast& forecast, const std::optional<JobRecord>& last,
                       const Blobs& blobs) {
  if (!last) return;
  forecast.earlier_run = last->run;
  try {
    forecast.changes = changes_between(last->key, forecast.key, blobs);
  } catch (const Error& error) {
    forecast.changes = {{"wheelgrid", "record", "", error.what()}};
  }
}

}  // namespace

RunReport run_matrix(const MatrixRequest& request, const Matrix& matrix,
                     const BuildOptions& options, Store& store, Observer& observer,
                     const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  RunRecord run = new_run(request, matrix, store.blobs());
  Setup setup(request, matrix, options, run.id, store, observer, stop);
  Graph& graph = setup.graph;
  const Wheelhouse wheelhouse(options.out, store.blobs());

  store.close_dead_runs();
  const FileLock alive = store.begin_run(run, graph.cells);
  const ExecutorOptions settings = executor_options(request, matrix, options);
  observer.run_started(run, settings.budget);
  LocalExecutor executor(setup.site, setup.sources, graph.jobs, settings, observer);

  // Each commit waits for the disk, so cells that were cached are recorded several at a time.
  std::vector<CellRecord> ended;
  const auto deliver = [&] {
    store.record_cells(run.id, ended);
    for (const CellRecord& cell : std::exchange(ended, {})) {
      wheelhouse.place(cell.name, cell.artifacts);
      observer.cell_done(cell);
    }
  };
  const auto conclude = [&](std::size_t task, const Outcome& outcome) {
    for (const CellRecord* cell : graph.conclude(task, outcome, store, run.id))
      ended.push_back(*cell);
    if (outcome.status == Status::built) deliver();
  };
  run_tasks(graph.tasks(), executor, settings.budget, stop, {conclude, deliver});
  deliver();

  run.status = stop.stop_requested() ? Status::cancelled : graph.status();
  run.seconds = seconds_since(start);
  store.end_run(run);
  wheelhouse.write_summary();
  RunReport report{run, std::move(graph.cells)};
  for (auto& entry : graph.setbacks) report.setbacks.push_back(std::move(entry.second));
  for (const Job& job : graph.jobs) {
    report.compiles.hits += job.compiles.hits;
    report.compiles.misses += job.compiles.misses;
  }
  return report;
}

std::vector<CellForecast> survey_matrix(const MatrixRequest& request, const Matrix& matrix,
                                        const BuildOptions& options, bool compare, Store& store,
                                        Observer& observer, const std::stop_token& stop) {
  Setup setup(request, matrix, options, "survey-" + random_hex(12), store, observer, stop);
  Graph& graph = setup.graph;
  ExecutorOptions settings = executor_options(request, matrix, options);
  settings.survey = true;
  LocalExecutor executor(setup.site, setup.sources, graph.jobs, settings, observer);
  run_tasks(
      graph.tasks(), executor, settings.budget, stop,
      {[&](std::size_t task, const Outcome& outcome) { graph.jobs[task].outcome = outcome; }});
  if (stop.stop_requested()) throw Cancelled();

  std::vector<CellForecast> cells;
  for (std::size_t index = 0; index < graph.cells.size(); ++index) {
    CellForecast& cell = cells.emplace_back(CellForecast{graph.cells[index].name});
    for (const std::size_t task : graph.jobs_of(index)) {
      const Job& job = graph.jobs[task];
      Forecast& forecast =
          cell.jobs.emplace_back(Forecast{job.name, job.step, job.outcome, job.attempt.key});
      if (job.outcome.status == Status::cached) forecast.earlier_run = job.attempt.run;
      if (!compare || job.outcome.status != Status::not_run) continue;
      const std::string part_job = contains(job.name, '/') ? job.name : "";
      compare_with_last(forecast,
                        store.last_success(settings.matrix_file, cell.name, job.step, part_job),
                        store.blobs());
    }
  }
  return cells;
}

}  // namespace wheelgrid
