#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {

int explain_command(const Arguments& arguments) {
  const auto cells = survey(arguments, load_and_warn(matrix_request(arguments)), true);
  print(stdout, arguments.json ? explain_json(cells) : explain_text(cells));
  return exit_code::done;
}

}  // namespace wheelgrid
