#include "cli/report/actions.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "cli/report/page.hpp"
#include "cli/report/table.hpp"
#include "cli/report/text_report.hpp"

namespace wheelgrid {
namespace {

constexpr std::size_t most_shown = 1U << 20U;

std::string as_data(const std::string& text) {
  return replace_all(replace_all(printable_lines(text), "%", "%25"), "\n", "%0A");
}

std::string as_property(const std::string& text) {
  return replace_all(replace_all(as_data(text), ":", "%3A"), ",", "%2C");
}

}  // namespace

void print_log_group(const JobRecord& attempt, const fs::path& log) {
  const std::string title =
      fmt::format("{} of {}: {}", name(attempt.step), attempt.name, describe(attempt.outcome));
  print_verbatim(stderr, "::group::" + as_data(title) + '\n');
  if (fs::file_size(log) > most_shown) print(stderr, "(`wheelgrid logs` has the start)\n");
  print(stderr, printable_lines(read_tail(log, most_shown)) + '\n');
  print_verbatim(stderr, "::endgroup::\n");
}

void report_to_actions(const RunReport& report, const History& history) {
  for (const JobFailure& failure : merge_alike(report.failures)) {
    const Outcome& outcome = failure.outcome;
    Strings lines = {outcome.message};
    append(lines, failure.log_tail);
    if (!outcome.hint.empty()) lines.push_back("hint: " + outcome.hint);
    print_verbatim(stderr, fmt::format("::{} title={}::{}\n",
                                       outcome.status == Status::failed ? "error" : "warning",
                                       as_property(failure.job + ' ' + describe(outcome)),
                                       as_data(join(lines, "\n"))));
  }
  const std::string summary = host_variable("GITHUB_STEP_SUMMARY");
  if (summary.empty()) return;
  File(summary, O_WRONLY | O_CREAT | O_APPEND)
      .write(markdown_page(make_page(report.run, report.cells, history)));
}

}  // namespace wheelgrid
