#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {

int plan_command(const Arguments& arguments) {
  const Plan plan = make_plan(load_and_warn(matrix_request(arguments)));
  print(stdout, arguments.json ? plan_json(plan) : plan_text(plan));
  return exit_code::done;
}

}  // namespace wheelgrid
