#include <vector>

#include "cli/commands.hpp"
#include "cli/report/page.hpp"
#include "run/wheelhouse.hpp"

namespace wheelgrid {
namespace {

struct ReportArguments {
  std::string run;
  std::string format;
  std::string out;

  Options options() {
    return {
        {"run", &run, "A run's id (default: `latest`)"},
        {"--format", &format, "Default: html, or markdown for a .md file", {"html", "markdown"}},
        {"-o,--out", &out, "The file to write"}};
  }
};

int do_report(const Globals& globals, const ReportArguments& given) {
  const Store store = globals.read_store();
  const RunRecord run = store.runs.get(find_run(store.runs, globals.matrix, given.run));
  const std::vector<CellRecord> cells = recorded_cells(store.history(), run.id);
  if (globals.json) print(stdout, run_json({run, cells}));
  if (globals.json && given.out.empty()) return exit_code::done;

  const bool as_markdown =
      given.format == "markdown" || (given.format.empty() && given.out.ends_with(".md"));
  const Page page = make_page(run, cells, store.history());
  const std::string text = as_markdown ? markdown_page(page) : html_page(page);
  fs::path file = given.out;
  if (file.empty() && (as_markdown || !is_terminal(stdout))) {
    print(stdout, text);
    return exit_code::done;
  }
  if (file.empty()) {
    const Wheelhouse ignored_by_git("wheelhouse", store.blobs, store.artifacts);
    file = "wheelhouse/report.html";
    const auto earlier =
        Owned::file(file, [](const fs::path& found) { return is_html_page(read_file(found)); });
    (earlier ? *earlier : Owned::vacant(file)).replace(text);
  } else {
    fs::create_directories(fs::absolute(file).parent_path());
    Owned::requested(file).write(text);
  }
  print(stderr, "wrote " + printable(file.string()) + '\n');
  return exit_code::done;
}

}  // namespace

CliCommand report_command(const Globals& globals) {
  return make_command(globals, "report", "Write a page about a run", do_report);
}

}  // namespace wheelgrid
