#include "run/setup.hpp"

#include "base/sha256.hpp"
#include "run/local_runner.hpp"

namespace wheelgrid {
namespace {

bool wants_refresh(const Matrix& matrix, const BuildOptions& options) {
  if (!options.shard.empty()) return options.refresh;
  const bool nightly = std::any_of(matrix.cells.begin(), matrix.cells.end(),
                                   [](const Cell& cell) { return cell.channel == "nightly"; });
  return options.run.empty() && (options.refresh || matrix.run.refresh.value_or(nightly));
}

/// Leaves the shard its own jobs, and tells the others what has become of them.
void assign_shard(Graph& graph, const BuildOptions& options, Store& store) {
  std::map<std::string, SharedTask> tasks = store.shared_tasks(options.run);
  Strings shards;
  for (const auto& task : tasks) {
    if (!task.second.shard.empty() && !contains(shards, task.second.shard))
      shards.push_back(task.second.shard);
  }
  if (!contains(shards, options.shard)) {
    throw Error("run " + options.run + " has no shard " + options.shard,
                shards.empty() ? "`wheelgrid plan --resolve --format github` makes a run that has"
                               : suggest(options.shard, shards),
                Fault::usage);
  }
  for (Job& job : graph.jobs) {
    const auto task = tasks.extract(job.identity());
    job.is_assigned = task && task.mapped().shard == options.shard;
    if (task) job.pinned = task.mapped().job;
  }
  for (const auto& task : tasks) {
    if (task.second.shard != options.shard) continue;
    throw Error(
        "this machine plans other jobs for the run than the one that dealt them",
        "use one version of wheelgrid for all, and state `arch` in every matrix of the file");
  }
}

Machine machine_for(const Graph& graph, const Matrix& matrix, const BuildOptions& options) {
  Machine machine{options.threads, options.memory > 0 ? options.memory : matrix.run.memory,
                  options.labels};
  machine.queue_timeout = matrix.run.queue_timeout;
  bool wants_gpus = false;
  for (const Job& job : graph.jobs) {
    if (!job.is_assigned) continue;
    wants_gpus = wants_gpus || (job.test != nullptr && job.test->gpu.count > 0);
    // Whatever started the shard here has matched them.
    if (!options.shard.empty()) append(machine.labels, job.recipe().runs_on);
  }
  if (wants_gpus) machine.gpus = find_gpus();
  return machine;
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
      site{store,
           engines,
           work.cache(),
           work.path(),
           run,
           options.ccache_remote,
           options.remotes_are_read_only},
      remote(
          options.remote_cache, options.remotes_are_read_only, store.blobs(), work.path(),
          [&observer](const std::string& message, const std::string& hint) {
            observer.warning({.message = message, .hint = hint, .severity = Severity::warning});
          },
          stop),
      locks(store, remote, run, wants_refresh(matrix, options), matrix.run.retries),
      sources(site, locks, request.file, options.out),
      settings{.purpose = options.deal ? Purpose::deal : Purpose::run,
               .force = options.force,
               .run = matrix.run,
               .matrix_file = matrix_file_of(request),
               .trial = options.trial} {
  if (!options.shard.empty()) assign_shard(graph, options, store);
  runner = options.make_runner
               ? options.make_runner(site)
               : std::make_unique<LocalRunner>(site, machine_for(graph, matrix, options));
  JobLog log("source", {}, {}, observer, stop);
  log.phase("snapshot");
  for (Job& job : graph.jobs) {
    if (job.step == Step::finish) continue;
    const PlannedBuild& build = *job.build;
    job.source = sources.lock(build.source, build.git, job.recipe(), log);
  }
  sources.pin();
  log.rest();

  for (const fs::path file : options.supplied) {
    settings.supplied.push_back(store.blobs().put_file(fs::canonical(file)));
    settings.supplied.back().name = file.filename();
  }
}

}  // namespace wheelgrid
