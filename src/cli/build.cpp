#include <fmt/core.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "report/actions.hpp"
#include "report/json_report.hpp"
#include "report/progress_view.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"
#include "run/rebuild.hpp"
#include "slurm/slurm.hpp"

namespace wheelgrid {
namespace {

RepeatedOptions repeated_options(const Arguments& arguments, const std::string& joined_run) {
  const auto option = [](const char* name, const std::string& value) {
    return value.empty() ? "" : fmt::format(" {} {}", name, shell_quote(value));
  };
  RepeatedOptions options{.program = shell_quote(arguments.program),
                          .for_logs = option("--store", arguments.store)};
  options.for_build =
      (joined_run.empty()
           ? "build" + option("-f", arguments.file) + option("--profile", arguments.profile)
           : "rebuild " + joined_run) +
      options.for_logs + option("--out", arguments.out) + option("--date", arguments.date) +
      option("--engine", arguments.engine == "auto" ? "" : arguments.engine);
  options.for_build +=
      option("--executor", arguments.executor == "local" ? "" : arguments.executor);
  for (const std::string& value : arguments.assignments)
    options.for_build += option("--set", value);
  for (const std::string& value : arguments.labels) options.for_build += option("--label", value);
  return options;
}

RunReport run_here_or_on_slurm(const Arguments& arguments, const MatrixRequest& request,
                               const Matrix& matrix, BuildOptions options, Store& store,
                               const std::stop_token& stop) {
  if (arguments.executor == "slurm") {
    const SlurmOptions slurm{options.engine, options.threads,
                             options.memory > 0 ? options.memory : matrix.run.memory,
                             matrix.run.queue_timeout};
    options.make_runner = [slurm](Site& site) { return make_slurm_runner(site, slurm); };
  }
  const auto view = make_progress_view();
  recover_slurm_jobs(store, *view);
  return run_matrix(request, matrix, options, store, *view, stop);
}

int build_shard(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  BuildOptions options = build_options(arguments);
  options.run = find_run(store, arguments);
  options.shard = arguments.shard;
  const RunRecord run = store.run(options.run);
  MatrixRequest request = recorded_request(run, store.blobs());
  for (const auto& [kind, value] : run.inputs) {
    if (kind == "only") request.only.push_back(value);
    if (kind == "name") request.names.push_back(value);
    if (kind == "refresh") options.refresh = true;
  }
  return run_and_report(arguments, request, load_matrix(request), options);
}

}  // namespace

int run_and_report(const Arguments& arguments, const MatrixRequest& request, const Matrix& matrix,
                   const BuildOptions& options) {
  const SignalWatcher signals;

  Store store(store_folder(arguments), Store::Access::write);
  try {
    store.check_registry();
  } catch (const Error& error) {
    // A build deletes nothing, and the damage stays known.
    print(stderr,
          render({.message = error.what(), .hint = error.hint(), .severity = Severity::warning}));
  }

  RunReport report;
  try {
    report = run_here_or_on_slurm(arguments, request, matrix, options, store, signals.stop());
  } catch (const Cancelled&) {
    print(stderr, "cancelled before the run began\n");
    if (arguments.json) print(stdout, run_json({.run = {.status = Status::cancelled}}));
    return exit_code::signal_base + signals.signal();
  }
  if (options.trial) report.comparisons = compare_with_run(report, store);
  std::FILE* stream = arguments.json ? stderr : stdout;
  print(stream, run_text(report, options.out, repeated_options(arguments, options.run),
                         wants_colour(stream)));
  if (arguments.json) print(stdout, run_json(report));
  if (is_under_actions()) report_to_actions(report, store);

  const Status status = report.run.status;
  // `wheelgrid cancel` counts as a SIGTERM.
  const int signal = signals.signal() != 0 ? signals.signal() : SIGTERM;
  if (status == Status::cancelled) return exit_code::signal_base + signal;
  if (status == Status::superseded) return exit_code::superseded;
  if (status == Status::no_runner) return exit_code::no_runner;
  for (const Comparison& file : report.comparisons.value_or(std::vector<Comparison>())) {
    if (!file.is_same()) return exit_code::failed;
  }
  return succeeded(status) ? exit_code::done : exit_code::failed;
}

int worker_command(const Arguments& arguments) {
  const SignalWatcher signals;
  work_on_parcel(arguments.subject, cache_folder(), signals.stop());
  return exit_code::done;
}

int build_command(const Arguments& arguments) {
  if (!arguments.shard.empty()) return build_shard(arguments);
  const MatrixRequest request = matrix_request(arguments);
  const BuildOptions options = build_options(arguments);
  return run_and_report(arguments, request, load_and_warn(request), options);
}

}  // namespace wheelgrid
