#pragma once

#include <string>
#include <vector>

#include "app/doctor.hpp"
#include "app/forecast.hpp"
#include "app/upkeep.hpp"
#include "matrix/plan/plan.hpp"
#include "run/report.hpp"
#include "wheel/audit/audit.hpp"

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
/// Each failure with its cause, log and retry command; then the table and a closing line.
std::string run_text(const RunReport& report, const fs::path& out, const RepeatedOptions& options,
                     bool colour);
std::string diagnosis_text(const Diagnosis& diagnosis);
/// Jobs that ended for one and the same cause, such as a missing engine, are told once.
std::vector<JobFailure> merge_alike(const std::vector<JobFailure>& failures);
/// "failed (audit)"
std::string describe(const Outcome& outcome);
std::string runs_text(const std::vector<RunRecord>& runs, bool colour);
std::string artifacts_text(const std::vector<Artifact>& artifacts);

std::string artifact_details_text(const Artifact& artifact, const JobRecord& build,
                                  const Blobs& blobs);
std::string pruned_text(const PrunedRemote& pruned, bool dry_run);
std::string gc_text(const Freed& freed, bool dry_run);
std::string verify_text(const Verified& result);

/// `card` is the GPU that the audit was asked about, if any.
std::string audit_text(const AuditReport& report, const std::string& card, bool colour);

}  // namespace wheelgrid
