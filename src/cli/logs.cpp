#include <fcntl.h>
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"

namespace wheelgrid {
namespace {

/// The newest run that has the cell: a retry of one cell must not hide the logs of the others.
std::pair<std::string, CellRecord> find_cell(Store& store, const Arguments& arguments) {
  std::vector<RunRecord> runs = runs_of_matrix(store, arguments);
  // With no --profile, those of the file's profiles come next.
  for (const RunRecord& run : store.runs()) {
    if (arguments.profile.empty() && !run.profile.empty() &&
        run.matrix_file == fs::weakly_canonical(fs::absolute(matrix_file(arguments))))
      runs.push_back(run);
  }
  if (!arguments.run.empty()) runs = {{.id = find_run(store, arguments)}};
  Strings known;
  for (const RunRecord& run : runs) {
    std::vector<CellRecord> cells = store.cells(run.id);
    Strings matching;
    for (const CellRecord& cell : cells) {
      if (cell.name == arguments.subject) return {run.id, cell};
      if (glob_matches(arguments.subject, cell.name)) matching.push_back(cell.name);
      if (!contains(known, cell.name)) known.push_back(cell.name);
    }
    if (matching.size() > 1) {
      throw Error(fmt::format("\"{}\" matches several cells", arguments.subject),
                  suggest("", matching), Fault::usage);
    }
    for (const CellRecord& cell : cells) {
      if (contains(matching, cell.name)) return {run.id, cell};
    }
  }
  throw Error(fmt::format("no run has a cell \"{}\"", arguments.subject),
              runs.empty() ? "pass the -f and --profile of its build, or --run; `wheelgrid runs` "
                             "lists them"
                           : suggest(arguments.subject, known),
              Fault::usage);
}

/// Bytes as they are for a pipe; for a terminal, line by line with nothing that could steer it.
void print_log(const fs::path& file) {
  const bool raw = !is_terminal(stdout) && !is_under_actions();
  std::string held;
  File(file, O_RDONLY).read([&](std::string_view bytes) {
    held += bytes;
    const bool whole = raw || held.size() > (1U << 20U);
    const std::size_t end = whole ? held.size() : held.rfind('\n') + 1;
    print(stdout, raw ? held : printable_lines(held.substr(0, end)));
    held.erase(0, end);
  });
  print(stdout, printable_lines(held));
}

}  // namespace

int logs_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const auto [run, cell] = find_cell(store, arguments);
  std::vector<LogText> logs;
  const auto show = [&](const std::string& job, const std::string& step, const fs::path& file) {
    logs.push_back({job, step, arguments.json ? read_file(file) : ""});
    if (arguments.json) return;
    print(stdout, printable(fmt::format("=== {} of {}", step, job)) + '\n');
    print_log(file);
  };
  for (const std::string& id : cell.jobs) {
    const JobRecord job = store.job(id);
    if (!job.log_blob.empty()) show(job.name, name(job.step), store.blobs().path(job.log_blob));
  }
  // Still running, or left by a run that was killed.
  if (const fs::path live = store.live_log(run, cell.name); fs::exists(live)) {
    show(cell.name, name(succeeded(cell.build_status) ? Step::test : Step::build), live);
  }
  if (arguments.json) print(stdout, logs_json(run, cell.name, logs));
  if (logs.empty() || !succeeded(cell.outcome.status)) {
    print(stderr, printable(fmt::format("{} in run {}: {} {}", cell.name, run,
                                        name(cell.outcome.status), cell.outcome.message)) +
                      '\n');
  }
  return exit_code::done;
}

}  // namespace wheelgrid
