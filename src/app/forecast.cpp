#include "app/forecast.hpp"

#include <optional>

#include "run/dry_runner.hpp"

namespace wheelgrid {
namespace {

void compare_with_last(Forecast& job, const std::optional<JobRecord>& last, const Blobs& blobs) {
  if (!last) return;
  job.earlier_run = last->run;
  job.compiles = last->compiles;
  try {
    job.changes = changes_between(last->key, job.key, blobs);
  } catch (const Error& error) {
    job.changes = {{"wheelgrid", "record", "", error.what()}};
  }
}

}  // namespace

void look_up_all(RunSetup& setup, Executor& executor) {
  setup.take_snapshots();
  Graph& graph = setup.graph;
  DryRunner runner(setup, &executor);
  run_tasks(
      graph.tasks(), runner, executor.budget(), setup.services.stop,
      {[&](std::size_t task, const Outcome& outcome) { graph.jobs[task].outcome = outcome; }});
  if (setup.services.stop.stop_requested()) throw Cancelled();
}

std::vector<CellForecast> forecast(const Matrix& matrix, ForecastOptions options,
                                   const Services& services) {
  options.setup.refresh = options.setup.refresh || refreshes_by_itself(matrix);
  RunSetup setup(matrix, "explain", options.setup, services);
  look_up_all(setup, *make_executor(setup, {.labels = options.labels}));

  const Graph& graph = setup.graph;
  std::vector<CellForecast> cells;
  for (std::size_t index = 0; index < graph.cells.size(); ++index) {
    CellForecast& cell = cells.emplace_back(CellForecast{graph.cells[index].name});
    for (const std::size_t task : graph.jobs_of(index)) {
      const Job& job = graph.jobs[task];
      Forecast& told =
          cell.jobs.emplace_back(Forecast{job.name, job.step, job.outcome, job.attempt.key});
      if (job.outcome.status == Status::cached) {
        told.earlier_run = job.attempt.run;
        told.compiles = job.attempt.compiles;
      }
      if (!options.compare || job.outcome.status != Status::not_run) continue;
      const std::string part_job = contains(job.name, '/') ? job.name : "";
      const auto last =
          services.store.jobs.last_success(setup.matrix_file, cell.name, job.step, part_job);
      // It will most likely take the wheel of the same Python as last time.
      for (const std::size_t index : job.possible_lenders()) {
        const Job& older = graph.jobs[index];
        if (!last || last->name != older.name || older.outcome.status != Status::not_run) continue;
        told.job = older.name;
        told.key = older.attempt.key;
      }
      compare_with_last(told, last, services.store.blobs);
    }
  }
  return cells;
}

}  // namespace wheelgrid
