#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/page.hpp"
#include "report/table.hpp"
#include "run/wheelhouse.hpp"

namespace wheelgrid {

int report_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const RunRecord run = store.run(find_run_or_latest(store, arguments));
  const std::vector<CellRecord> cells = recorded_cells(store, run.id);
  if (arguments.json) print(stdout, run_json({run, cells}));
  if (arguments.json && arguments.out.empty()) return exit_code::done;

  const bool as_markdown = arguments.format == "markdown" ||
                           (arguments.format.empty() && arguments.out.ends_with(".md"));
  const Page page = make_page(run, cells, store);
  const std::string text = as_markdown ? markdown_page(page) : html_page(page);
  fs::path file = arguments.out;
  if (file.empty() && (as_markdown || !is_terminal(stdout))) {
    print(stdout, text);
    return exit_code::done;
  }
  if (file.empty()) {
    const Wheelhouse ignored_by_git("wheelhouse", store);
    file = "wheelhouse/report.html";
    const auto earlier =
        Owned::file_if(file, [](const fs::path& page) { return is_html_page(read_file(page)); });
    (earlier ? *earlier : Owned::vacant(file)).replace(text);
  } else {
    fs::create_directories(fs::absolute(file).parent_path());
    Owned::requested(file).write(text);
  }
  print(stderr, "wrote " + printable(file.string()) + '\n');
  return exit_code::done;
}

}  // namespace wheelgrid
