#include "app/build.hpp"

#include "run/active_run.hpp"
#include "run/job_runner.hpp"

namespace wheelgrid {

RunReport build(const Matrix& matrix, const BuildOptions& options, const Services& services) {
  Store& store = services.store;
  prepare_store(store, services.observer);
  RunRecord record = new_run_record(matrix, store.blobs, store.registry.clock);
  if (!options.group.empty()) record.group = options.group;

  SetupOptions wanted = options.setup;
  wanted.refresh = wanted.refresh || refreshes_by_itself(matrix);
  RunSetup setup(matrix, record.id, wanted, services);
  const auto executor = make_executor(setup, options.executor);
  setup.take_snapshots();
  describe_sources(setup, record);

  ActiveRun run(setup, record, RunKind::fresh);
  JobRunner runner(setup, *executor, {.force = options.force, .refresh = wanted.refresh});
  run.run_jobs(runner, executor->budget());
  return run.end();
}

}  // namespace wheelgrid
