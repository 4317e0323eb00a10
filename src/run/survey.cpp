#include "run/changes.hpp"
#include "run/setup.hpp"

namespace wheelgrid {
namespace {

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

void look_up_all(Setup& setup, JobExecutor& executor, const std::stop_token& stop) {
  Graph& graph = setup.graph;
  run_tasks(
      graph.tasks(), executor, setup.runner->budget(), stop,
      {[&](std::size_t task, const Outcome& outcome) { graph.jobs[task].outcome = outcome; }});
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace

std::vector<CellForecast> survey_matrix(const MatrixRequest& request, const Matrix& matrix,
                                        const BuildOptions& options, bool compare, Store& store,
                                        Observer& observer, const std::stop_token& stop) {
  Setup setup(request, matrix, options, "survey", store, observer, stop);
  Graph& graph = setup.graph;
  ExecutorOptions& settings = setup.settings;
  settings.purpose = Purpose::survey;
  JobExecutor executor(setup.services(observer), graph.jobs, settings);
  look_up_all(setup, executor, stop);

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

int open_shell(const MatrixRequest& request, const Matrix& matrix, const BuildOptions& options,
               const std::string& command, Store& store, Observer& observer,
               const std::stop_token& stop) {
  Setup setup(request, matrix, options, "shell", store, observer, stop);
  setup.settings.purpose = Purpose::survey;
  JobExecutor executor(setup.services(observer), setup.graph.jobs, setup.settings);
  look_up_all(setup, executor, stop);
  const Job& build = setup.graph.jobs[setup.plan.cells.at(0).build];
  const Outcome& outcome = build.outcome;
  if (outcome.status == Status::skipped) {
    throw Error("the parts of " + build.name + " are not built", "`wheelgrid build` makes them");
  }
  if (outcome.status > Status::built) {
    throw Error(outcome.message, outcome.hint,
                outcome.status == Status::no_runner ? Fault::unavailable : Fault::failure);
  }
  JobLog log(build.name, {}, {}, observer, stop);
  StepRequest step = executor.request_for(
      build, deserialize<Manifest>(store.blobs().read(build.attempt.key)), log);
  step.threads = setup.runner->budget().threads;
  return run_shell(setup.site, step, command, log);
}

}  // namespace wheelgrid
