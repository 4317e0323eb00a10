#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "report/progress_view.hpp"

namespace wheelgrid {

int shell_command(const Arguments& arguments) {
  MatrixRequest request = matrix_request(arguments);
  request.names = {arguments.subject};
  Matrix matrix = load_and_warn(request);
  if (matrix.cells.size() > 1) {
    Strings names;
    for (const Cell& cell : matrix.cells) names.push_back(cell.name);
    throw Error(fmt::format("\"{}\" matches several cells", arguments.subject), suggest("", names),
                Fault::usage);
  }
  BuildOptions options = build_options(arguments);
  options.no_test = true;
  // The locks that the build had, even on a channel that refreshes them.
  matrix.run.refresh = false;
  const SignalWatcher signals;
  Store store(store_folder(arguments), Store::Access::write);
  return open_shell(request, matrix, options, arguments.command, store, *make_progress_view(false),
                    signals.stop());
}

}  // namespace wheelgrid
