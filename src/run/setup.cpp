#include "run/setup.hpp"

#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

bool wants_refresh(const Matrix& matrix, const BuildOptions& options) {
  const bool nightly = std::any_of(matrix.cells.begin(), matrix.cells.end(),
                                   [](const Cell& cell) { return cell.channel == "nightly"; });
  return options.run.empty() && (options.refresh || matrix.run.refresh.value_or(nightly));
}

Budget budget_of(const Matrix& matrix, const BuildOptions& options) {
  Budget budget{options.threads > 0 ? options.threads : usable_cores(),
                options.memory > 0 ? options.memory : matrix.run.memory};
  // The rest is left to wheelgrid and the system, so that the kernel need not pick a victim.
  if (budget.memory == 0) budget.memory = usable_memory() / 20 * 19;
  return budget;
}

}  // namespace

std::string matrix_file_of(const MatrixRequest& request) {
  return fs::weakly_canonical(fs::absolute(request.file));
}

Setup::Setup(const MatrixRequest& request, const Matrix& matrix, const BuildOptions& options,
             const std::string& run, Store& store, Observer& observer, const std::stop_token& stop)
    : plan(make_plan(matrix, !options.no_test)),
      graph(plan),
      engines(options.engine),
      work(options.cache, run + '-' + random_hex(6), engines),
      site{store, engines, work.cache(), work.path(), run},
      locks(store, run, wants_refresh(matrix, options), matrix.run.retries),
      sources(site, locks, request.file, options.out),
      settings{.force = options.force,
               .labels = options.labels,
               .budget = budget_of(matrix, options),
               .run = matrix.run,
               .matrix_file = matrix_file_of(request),
               .trial = options.trial} {
  JobLog log("source", {}, {}, observer, stop);
  log.phase("snapshot");
  bool wants_gpus = false;
  for (Job& job : graph.jobs) {
    if (job.step == Step::finish) continue;
    const PlannedBuild& build = *job.build;
    job.source = sources.lock(build.source, build.git, job.recipe(), log);
    wants_gpus = wants_gpus || (job.test != nullptr && job.test->gpu.count > 0);
  }
  sources.pin();
  log.rest();
  if (wants_gpus) settings.gpus = find_gpus();
  settings.budget.gpus = static_cast<int>(settings.gpus.size());
  for (const fs::path file : options.supplied) {
    settings.supplied.push_back(store.blobs().put_file(fs::canonical(file)));
    settings.supplied.back().name = file.filename();
  }
}

}  // namespace wheelgrid
