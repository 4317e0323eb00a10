#include <fmt/core.h>

#include "cli/report/table.hpp"
#include "cli/report/text_report.hpp"

namespace wheelgrid {

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::vector<Strings> rows = {{"THIS MACHINE", "", ""}};
  for (const Check& check : diagnosis.machine) {
    rows.push_back(
        {check.name, check.ok ? "yes" : "no", clip(replace_all(check.message, "\n", " "), 200)});
    if (!check.hint.empty()) rows.push_back({"", "", "hint: " + check.hint});
  }
  const std::string machine = render_table(rows);
  if (diagnosis.cells.empty())
    return machine + "\nthere is no matrix file here; `wheelgrid init` writes one\n";

  Strings causes;
  const auto verdict = [&](const Check& check) -> std::string {
    if (check.ok) return "yes";
    const std::string cause = printable_lines(check.message + "\n    hint: " + check.hint);
    if (!contains(causes, cause)) causes.push_back(cause);
    return fmt::format("no [{}]",
                       std::find(causes.begin(), causes.end(), cause) - causes.begin() + 1);
  };
  rows = {{"CELL", "BUILD", "TEST"}};
  for (const CellChecks& cell : diagnosis.cells)
    rows.push_back({cell.name, verdict(cell.build), cell.test ? verdict(*cell.test) : ""});
  std::string text = machine + '\n' + render_table(rows);
  for (std::size_t index = 0; index < causes.size(); ++index)
    text += fmt::format("\n[{}] {}\n", index + 1, causes[index]);
  return text;
}

}  // namespace wheelgrid
