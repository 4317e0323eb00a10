#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/progress_view.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"
#include "run/checkup.hpp"

namespace wheelgrid {

int doctor_command(const Arguments& arguments) {
  const bool has_matrix = !arguments.file.empty() || fs::exists(matrix_file(arguments));
  const Matrix matrix = has_matrix ? load_and_warn(matrix_request(arguments)) : Matrix();
  const Checkup checkup = check_machine(matrix, build_options(arguments), store_folder(arguments),
                                        *make_progress_view());
  print(stdout, arguments.json ? checkup_json(checkup) : checkup_text(checkup));
  const bool can_do_all = std::all_of(
      checkup.cells.begin(), checkup.cells.end(),
      [](const CellChecks& cell) { return cell.build.ok && (!cell.test || cell.test->ok); });
  return can_do_all ? exit_code::done : exit_code::no_runner;
}

}  // namespace wheelgrid
