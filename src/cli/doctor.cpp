#include <algorithm>

#include "app/doctor.hpp"
#include "cli/commands.hpp"

namespace wheelgrid {
namespace {

struct DoctorArguments {
  Selection selection;
  Strings labels;

  Options options() { return selection.options() + Options{label_option(labels)}; }
};

int do_doctor(const Globals& globals, const DoctorArguments& given) {
  const bool has_matrix = !globals.matrix.file.empty() || fs::exists(globals.matrix.path());
  const Matrix matrix = has_matrix ? given.selection.load(globals) : Matrix();
  const Diagnosis diagnosis =
      doctor(matrix, {globals.store_folder(), given.labels},
             ThisMachine(given.selection.engine).machine, *make_progress_view());
  print(stdout, globals.json ? diagnosis_json(diagnosis) : diagnosis_text(diagnosis));
  const bool can_do_all = std::all_of(
      diagnosis.cells.begin(), diagnosis.cells.end(),
      [](const CellChecks& cell) { return cell.build.ok && (!cell.test || cell.test->ok); });
  return can_do_all ? exit_code::done : exit_code::no_runner;
}

}  // namespace

CliCommand doctor_command(const Globals& globals) {
  return make_command(globals, "doctor", "Say which cells this machine can build and test",
                      do_doctor);
}

}  // namespace wheelgrid
