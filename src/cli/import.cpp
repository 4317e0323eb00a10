#include "github/import.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"

namespace wheelgrid {

int import_command(const Arguments& arguments) {
  require_file(arguments.subject);
  const ImportedMatrix imported =
      import_workflow({arguments.subject, read_file(arguments.subject)}, arguments.job);
  print(stdout, arguments.json ? import_json(imported.text, imported.left_out) : imported.text);
  print(stderr, count_of(imported.cells, "cell") + '\n');
  for (const std::string& item : imported.left_out) {
    print(stderr, fmt::format("not carried over: {}\n", printable(item)));
  }
  return exit_code::done;
}

}  // namespace wheelgrid
