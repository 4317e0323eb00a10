#include <fcntl.h>
#include <fmt/core.h>

#include <vector>

#include "app/logs.hpp"
#include "cli/commands.hpp"

namespace wheelgrid {
namespace {

struct LogsArguments {
  std::string cell;
  std::string run;

  Options options() { return {required({"cell", &cell, "The cell's name"}), run_option(run)}; }
};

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

int do_logs(const Globals& globals, const LogsArguments& given) {
  const Store store = globals.read_store();
  const auto [run, cell] = find_cell(store.runs, globals.matrix, given.run, given.cell);
  const std::vector<CellLog> logs = logs_of(run, cell, store.history());
  if (globals.json) {
    print(stdout, logs_json(run, cell.name, logs));
  } else {
    for (const CellLog& log : logs) {
      print(stdout, printable(fmt::format("=== {} of {}", name(log.step), log.job)) + '\n');
      print_log(log.file);
    }
  }
  if (logs.empty() || !succeeded(cell.outcome.status)) {
    print(stderr, printable(fmt::format("{} in run {}: {} {}", cell.name, run,
                                        name(cell.outcome.status), cell.outcome.message)) +
                      '\n');
  }
  return exit_code::done;
}

}  // namespace

CliCommand logs_command(const Globals& globals) {
  return make_command(globals, "logs", "Print the log of a cell", do_logs);
}

}  // namespace wheelgrid
