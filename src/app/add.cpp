#include "app/add.hpp"

#include <set>

#include "run/active_run.hpp"
#include "run/job_runner.hpp"

namespace wheelgrid {
namespace {

std::vector<StoredFile> store_files(const std::vector<fs::path>& files, const Blobs& blobs) {
  std::set<std::string> names = {"SHA256SUMS"};
  std::vector<StoredFile> stored;
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    if (!names.insert(name).second || printable(name) != name) {
      throw Error("the cell cannot take a file named " + name,
                  "give each file a plain name of its own", Fault::usage);
    }
    stored.push_back(blobs.put_file(fs::canonical(file)));
    stored.back().name = name;
  }
  return stored;
}

}  // namespace

RunReport add_files(const AddOptions& options, const Services& services) {
  Store& store = services.store;
  const bool joins = !options.run.empty();
  MatrixRequest request =
      joins ? request_of(store.runs.get(options.run), store.blobs) : options.matrix;
  request.names = {glob_escape(options.cell)};
  Matrix matrix = load_and_warn(request, services.observer);
  if (joins) mark_published_names(matrix, store.publications, options.run);
  prepare_store(store, services.observer);
  RunRecord record = joins ? joining(store.runs.get(options.run))
                           : new_run_record(matrix, store.blobs, store.registry.clock);

  const bool refresh = !joins && refreshes_by_itself(matrix);
  RunSetup setup(matrix, record.id,
                 {options.setup.out, options.setup.remotes, refresh, options.with_test}, services);
  const auto executor = make_executor(setup, {});
  setup.take_snapshots();
  if (!joins) describe_sources(setup, record);

  JobRunner runner(setup, *executor, {.refresh = refresh}, store_files(options.files, store.blobs));
  ActiveRun run(setup, record, joins ? RunKind::joined : RunKind::fresh);
  run.run_jobs(runner, executor->budget());
  return run.end();
}

}  // namespace wheelgrid
