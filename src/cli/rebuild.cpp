#include "run/rebuild.hpp"

#include "cli/commands.hpp"

namespace wheelgrid {

int rebuild_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  BuildOptions options = build_options(arguments);
  options.run = find_run(store, arguments);
  options.force = true;
  options.trial = arguments.check;
  options.no_test = options.no_test || arguments.check;

  MatrixRequest request = recorded_request(store.run(options.run), store.blobs());
  append(request.assignments, arguments.assignments);
  request.only = arguments.only;
  request.names = arguments.names;
  request.choose_parts = true;
  Matrix matrix = load_and_warn(request);
  // Naming a cell that the run lacks adds it, but there is nothing to check it against.
  if (arguments.check || (arguments.only.empty() && arguments.names.empty()))
    keep_cells_of_run(matrix, store, options.run);
  mark_published_names(matrix, store, options.run);
  Strings names;
  for (const Cell& cell : matrix.cells) names.push_back(cell.name);
  if (arguments.check) {
    // Objects from the compiler cache would prove nothing.
    for (auto* cells : {&matrix.cells, &matrix.part_cells}) {
      for (Cell& cell : *cells) cell.build.limits.ccache = false;
    }
  } else {
    options.note = join(names, " ");
    for (const std::string& assignment : arguments.assignments)
      options.note += " --set " + shell_quote(assignment);
  }
  return run_and_report(arguments, request, matrix, options);
}

}  // namespace wheelgrid
