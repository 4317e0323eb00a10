#pragma once

#include "run/report.hpp"
#include "store/store.hpp"

namespace wheelgrid {

// What a run shows under GitHub Actions. Commands go to standard error, which the runner reads too.

void print_log_group(const JobRecord& attempt, const fs::path& log);
/// An annotation for each cause of a failure, and the step summary.
void report_to_actions(const RunReport& report, const History& history);

}  // namespace wheelgrid
