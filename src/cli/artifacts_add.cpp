#include <fmt/core.h>

#include <set>

#include "cli/commands.hpp"
#include "run/rebuild.hpp"

namespace wheelgrid {

int artifacts_add_command(const Arguments& arguments) {
  BuildOptions options = build_options(arguments);
  options.no_test = true;
  options.supplied = arguments.names;
  std::set<std::string> names = {"SHA256SUMS"};
  for (const fs::path file : options.supplied) {
    require_file(file);
    if (!names.insert(file.filename()).second ||
        printable(file.filename().string()) != file.filename()) {
      throw Error(fmt::format("the cell cannot take a file named {}", file.filename().string()),
                  "give each file a plain name of its own", Fault::usage);
    }
  }

  MatrixRequest request = matrix_request(arguments);
  Store store(store_folder(arguments), Store::Access::read);
  const std::vector<RunRecord> runs = runs_of_matrix(store, arguments);
  if (!arguments.run.empty() || !runs.empty()) {
    options.run = arguments.run.empty() ? runs[0].id : find_run(store, arguments);
    request = recorded_request(store.run(options.run), store.blobs());
  }
  request.names = {glob_escape(arguments.subject)};
  Matrix matrix = load_and_warn(request);
  if (!options.run.empty()) mark_published_names(matrix, store, options.run);
  return run_and_report(arguments, request, matrix, options);
}

}  // namespace wheelgrid
