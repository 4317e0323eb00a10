#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {

int plan_command(const Arguments& arguments) {
  const Matrix matrix = load_and_warn(matrix_request(arguments));
  const Plan plan = make_plan(matrix);
  std::vector<CellForecast> forecasts;
  if (arguments.resolve) forecasts = survey(arguments, matrix, false);
  print(stdout, arguments.json ? plan_json(plan, forecasts) : plan_text(plan, forecasts));
  for (const CellForecast& cell : forecasts) {
    if (cell.state() != name(Status::failed)) continue;
    print(stderr, explain_text({cell}));
    return exit_code::failed;
  }
  return exit_code::done;
}

}  // namespace wheelgrid
