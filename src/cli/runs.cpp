#include <fmt/core.h>

#include "cli/commands.hpp"
#include "run/control.hpp"

namespace wheelgrid {
namespace {

int do_runs(const Globals& globals, const NoArguments& /*given*/) {
  const Store store = globals.read_store();
  const bool narrowed = !globals.matrix.file.empty() || !globals.matrix.profile.empty();
  const auto runs = narrowed ? runs_of_matrix(store.runs, globals.matrix) : store.runs.all();
  print(stdout, globals.json ? runs_json(runs) : runs_text(runs, wants_colour(stdout)));
  return exit_code::done;
}

struct CancelArguments {
  std::string run;

  Options options() { return {required({"run", &run, "A run's id, or `latest`"})}; }
};

int do_cancel(const Globals& globals, const CancelArguments& given) {
  // Not by accident, as from a variable that is not set.
  if (given.run.empty()) throw Error("no run is named", "give its id, or `latest`", Fault::usage);
  const Store store = globals.read_store();
  const std::string id = find_run(store.runs, globals.matrix, given.run);
  const bool was_alive = store.live.is_alive(id);
  if (was_alive && !cancel_run(store.live, id)) {
    throw Error(fmt::format("run {} has been told to stop, but is still going", id),
                "it finishes the audit of what it has built; `wheelgrid runs` shows when it ends");
  }
  const RunRecord run = store.runs.get(id);
  print(stdout, globals.json
                    ? runs_json({run})
                    : fmt::format("run {} {}: {}\n", id,
                                  was_alive ? "has ended" : "had ended already", name(run.status)));
  return exit_code::done;
}

}  // namespace

CliCommand runs_command(const Globals& globals) {
  return make_command(globals, "runs", "List earlier runs", do_runs);
}

CliCommand cancel_command(const Globals& globals) {
  return make_command(globals, "cancel", "Stop a run, and keep what it has finished", do_cancel);
}

}  // namespace wheelgrid
