#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "transfer/run_archive.hpp"

namespace wheelgrid {
namespace {

int print_moved(const Arguments& arguments, const char* verb, const Moved& moved) {
  print(stdout, arguments.json ? moved_json(moved.runs, moved.files, moved.bytes)
                               : printable(fmt::format(
                                     "{} run {}: {}, {}", verb, join(moved.runs, ", "),
                                     count_of(moved.files, "file"), format_size(moved.bytes))) +
                                     '\n');
  return exit_code::done;
}

}  // namespace

int artifacts_export_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const std::vector<RunRecord> runs = store.runs();
  // A store that was made for one run needs no -f and --profile to find it.
  const std::string run =
      arguments.run.empty() && runs.size() == 1 ? runs[0].id : find_run_or_latest(store, arguments);
  return print_moved(arguments, "exported",
                     export_run(store, run, arguments.out, archives_in(arguments.since)));
}

int artifacts_import_command(const Arguments& arguments) {
  const std::vector<fs::path> archives = archives_in(arguments.names);
  Store store(store_folder(arguments), Store::Access::write);
  return print_moved(arguments, "imported", import_runs(store, archives));
}

}  // namespace wheelgrid
