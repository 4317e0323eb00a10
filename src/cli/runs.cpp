#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {

int runs_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const bool narrowed = !arguments.file.empty() || !arguments.profile.empty();
  const auto runs = narrowed ? runs_of_matrix(store, arguments) : store.runs();
  print(stdout, arguments.json ? runs_json(runs) : runs_text(runs, wants_colour(stdout)));
  return exit_code::done;
}

}  // namespace wheelgrid
