#pragma once

#include <string>
#include <vector>

#include "audit/audit.hpp"
#include "plan/plan.hpp"
#include "run/report.hpp"

namespace wheelgrid {

/// The options that a suggested command must repeat to act on the same run, quoted for a shell.
struct RepeatedOptions {
  std::string program;
  std::string for_build;  // Starts with the command.
  std::string for_logs;
};

/// `forecasts` is empty, or has one for each cell.
std::string plan_text(const Plan& plan, const std::vector<CellForecast>& forecasts);
std::string explain_text(const std::vector<CellForecast>& cells);
/// Each setback with its cause, log and retry command; then the table and a closing line.
std::string run_text(const RunReport& report, const fs::path& out, const RepeatedOptions& options,
                     bool colour);
std::string checkup_text(const Checkup& checkup);
/// Jobs that ended for one and the same cause, such as a missing engine, are told once.
std::vector<Setback> merge_alike(const std::vector<Setback>& setbacks);
/// "failed (audit)"
std::string describe(const Outcome& outcome);
std::string runs_text(const std::vector<RunRecord>& runs, bool colour);
std::string artifacts_text(const std::vector<Artifact>& artifacts);

/// `card` is the GPU that the audit was asked about, if any.
std::string audit_text(const AuditReport& report, const std::string& card, bool colour);

}  // namespace wheelgrid
