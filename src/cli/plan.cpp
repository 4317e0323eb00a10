#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "github/shards.hpp"
#include "report/json_report.hpp"
#include "report/progress_view.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {

namespace {

/// Begins a run that GitHub's runners will finish.
int plan_for_github(const Arguments& arguments) {
  if (!arguments.resolve) {
    throw Error("--format github needs the cells locked", "add --resolve", Fault::usage);
  }
  const MatrixRequest request = matrix_request(arguments);
  const Matrix matrix = load_and_warn(request);
  BuildOptions options = build_options(arguments);
  std::string matrices;
  options.deal = [&](const Graph& graph, const std::string& run) {
    const std::vector<Shard> shards = deal_shards(graph);
    matrices = github_matrices(shards, graph, run);
    std::map<std::size_t, std::string> dealt;
    for (const Shard& shard : shards) {
      for (const std::size_t task : shard.tasks) dealt[task] = shard.id;
    }
    return dealt;
  };
  const SignalWatcher signals;
  Store store(store_folder(arguments), Store::Access::write);
  const RunReport report =
      run_matrix(request, matrix, options, store, *make_progress_view(), signals.stop());
  if (matrices.empty()) throw Cancelled();
  for (const Setback& setback : report.setbacks) {
    print(stderr, render({.message = setback.job + ": " + setback.outcome.message,
                          .hint = setback.outcome.hint,
                          .severity = Severity::warning}));
  }
  print(stdout, without_runner_commands(matrices));
  return exit_code::done;
}

}  // namespace

int plan_command(const Arguments& arguments) {
  if (arguments.format == "github") return plan_for_github(arguments);
  const bool as_json = arguments.json || arguments.format == "json";
  const Matrix matrix = load_and_warn(matrix_request(arguments));
  const Plan plan = make_plan(matrix);
  std::vector<CellForecast> forecasts;
  if (arguments.resolve) forecasts = survey(arguments, matrix, false);
  print(stdout, as_json ? plan_json(plan, forecasts) : plan_text(plan, forecasts));
  for (const CellForecast& cell : forecasts) {
    if (cell.state() != name(Status::failed)) continue;
    print(stderr, explain_text({cell}));
    return exit_code::failed;
  }
  return exit_code::done;
}

}  // namespace wheelgrid
