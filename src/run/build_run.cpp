#include "run/build_run.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "run/local_executor.hpp"
#include "run/wheelhouse.hpp"
#include "run/work_folder.hpp"

namespace wheelgrid {
namespace {

RunRecord new_run(const MatrixRequest& request, const Matrix& matrix, const Blobs& blobs) {
  RunRecord run{.started = utc_now(),
                .matrix_file = fs::weakly_canonical(fs::absolute(request.file)),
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

/// The job graph of one run, and its cells as the jobs behind them end.
class Graph {
 public:
  explicit Graph(const Plan& plan) {
    for (const PlannedBuild& build : plan.builds) {
      Job& job = jobs.emplace_back(Job{.name = build.name, .build = &build});
      for (const BuildInput& input : build.inputs) job.needs.push_back(input.build);
    }
    std::map<std::pair<std::size_t, std::string>, std::size_t> finish_of;
    for (const PlannedCell& cell : plan.cells) {
      const auto [finish, is_new] =
          finish_of.try_emplace({cell.build, serialize(cell.finishing)}, jobs.size());
      if (is_new) {
        jobs.push_back(
            {Step::finish, cell.name, &plan.builds[cell.build], &cell.finishing, {cell.build}});
      }
      cells_of_[finish->second].push_back(cells.size());
      cells.push_back({cell.name, serialize(cell.axes), cell.artifact, cell.optional});
    }
  }

  [[nodiscard]] std::vector<Task> tasks() const {
    std::vector<Task> tasks;
    for (const Job& job : jobs) {
      tasks.push_back({job.needs});
      if (job.step == Step::build) tasks.back().limits = job.build->limits;
    }
    return tasks;
  }

  /// Takes in the outcome of a job, and returns the cells that have ended with it.
  std::vector<CellRecord*> conclude(std::size_t task, const Outcome& outcome, const Store& store,
                                    const std::string& run) {
    jobs[task].outcome = outcome;
    std::vector<CellRecord*> ended;
    for (const std::size_t index : cells_of_[task]) {
      CellRecord& cell = cells[index];
      conclude_cell(cell, task);
      if (succeeded(outcome.status)) {
        for (const StoredFile& file : jobs[task].attempt.outputs) {
          if (is_internal(file.name)) continue;
          cell.artifacts.push_back({file.name, file.sha256, file.size,
                                    store.blobs().path(file.sha256), cell.name, run, cell.label,
                                    jobs[task].attempt.id, utc_now()});
        }
      }
      ended.push_back(&cell);
    }
    return ended;
  }

  /// The worst that befell a cell that is not optional.
  [[nodiscard]] Status status() const {
    const bool any_built = std::any_of(cells.begin(), cells.end(), [](const CellRecord& cell) {
      return cell.outcome.status != Status::cached;
    });
    return std::max(worst_, any_built ? Status::built : Status::cached);
  }

  std::vector<Job> jobs;  // Builds first, in the places that they have in the plan.
  std::vector<CellRecord> cells;
  std::map<std::size_t, Setback> setbacks;

 private:
  /// The job that is to blame for a skipped one; any other job stands for itself.
  [[nodiscard]] std::size_t cause_of(std::size_t task) const {
    if (jobs[task].outcome.status != Status::skipped) return task;
    for (const std::size_t need : jobs[task].needs) {
      if (jobs[need].outcome.status > Status::running) return cause_of(need);
    }
    return task;
  }

  void list_jobs(std::size_t task, Strings& ids) const {
    const Job& job = jobs[task];
    // A job that has no outcome yet is another thread's to touch.
    if (job.outcome.status == Status::not_run) return;
    for (const std::size_t need : job.needs) list_jobs(need, ids);
    if (job.is_recorded() && !contains(ids, job.attempt.id)) ids.push_back(job.attempt.id);
  }

  void conclude_cell(CellRecord& cell, std::size_t finish) {
    const Job& build = jobs[jobs[finish].needs[0]];
    const Outcome& finished = jobs[finish].outcome;
    cell.outcome =
        succeeded(build.outcome.status) && !succeeded(finished.status) ? finished : build.outcome;
    cell.build_status = cell.outcome.status;
    cell.seconds = build.seconds + jobs[finish].seconds;
    list_jobs(finish, cell.jobs);

    const std::size_t blamed = cause_of(finish);
    const Job& cause = jobs[blamed];
    const Status status = cause.outcome.status;
    if (!cell.optional || status == Status::cancelled) worst_ = std::max(worst_, status);
    if (cell.outcome.status == Status::skipped) {
      cell.outcome.message = fmt::format("needs {}: {}", cause.name, name(status));
    }
    if (status == Status::failed || status == Status::no_runner) {
      setbacks.try_emplace(blamed, Setback{cause.name, cause.outcome, cause.log_tail})
          .first->second.cells.push_back(cell.name);
    }
  }

  std::map<std::size_t, std::vector<std::size_t>> cells_of_;  // By finish job.
  Status worst_ = Status::cached;
};

void snapshot_sources(Site& site, const fs::path& matrix_file, const fs::path& out,
                      std::vector<Job>& jobs, Observer& observer, const std::stop_token& stop) {
  JobLog log("source", {}, {}, observer, stop);
  log.phase("snapshot");
  Sources sources(site, matrix_file, out);
  for (Job& job : jobs) {
    if (job.step != Step::build) continue;
    job.source = sources.lock(job.build->source, job.build->git, job.build->recipe, log);
  }
  log.rest();
}

}  // namespace

RunReport run_matrix(const MatrixRequest& request, const Matrix& matrix,
                     const BuildOptions& options, Store& store, Observer& observer,
                     const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  const Plan plan = make_plan(matrix);
  Graph graph(plan);
  RunRecord run = new_run(request, matrix, store.blobs());
  Engines engines(options.engine);
  const WorkFolder work(options.cache, run.id, engines);
  Site site{store, engines, work.cache(), work.path(), run.id};
  snapshot_sources(site, request.file, options.out, graph.jobs, observer, stop);
  const Wheelhouse wheelhouse(options.out, store.blobs());

  store.close_dead_runs();
  const FileLock alive = store.begin_run(run, graph.cells);
  observer.run_started(run);
  const bool nightly = std::any_of(matrix.cells.begin(), matrix.cells.end(),
                                   [](const Cell& cell) { return cell.channel == "nightly"; });
  LocalExecutor executor(
      site, graph.jobs,
      {options.force, options.refresh || matrix.run.refresh.value_or(nightly), options.labels},
      observer);
  Budget budget{options.threads > 0 ? options.threads : usable_cores(),
                options.memory > 0 ? options.memory : matrix.run.memory};
  if (budget.memory == 0) budget.memory = usable_memory();

  run_tasks(graph.tasks(), executor, budget, stop, [&](std::size_t task, const Outcome& outcome) {
    for (const CellRecord* cell : graph.conclude(task, outcome, store, run.id)) {
      store.record_cell(run.id, *cell);
      wheelhouse.place(cell->name, cell->artifacts);
      observer.cell_done(*cell);
    }
  });

  run.status = stop.stop_requested() ? Status::cancelled : graph.status();
  run.seconds = seconds_since(start);
  store.end_run(run);
  wheelhouse.write_summary();
  RunReport report{run, std::move(graph.cells)};
  for (auto& entry : graph.setbacks) report.setbacks.push_back(std::move(entry.second));
  return report;
}

}  // namespace wheelgrid
