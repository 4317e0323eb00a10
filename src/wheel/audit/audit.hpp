#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/finishing.hpp"
#include "model/gpu_card.hpp"
#include "model/manifest.hpp"
#include "model/target.hpp"
#include "wheel/audit/contents.hpp"
#include "wheel/audit/needs.hpp"

namespace wheelgrid {

/// What a wheel must be, beyond what its own name claims.
struct Expectations {
  AuditSettings settings;
  std::optional<Accel> accel;
  Strings gpu_archs;  // Canonical.
  std::optional<GpuCard> card;
  std::optional<Target> target;             // The cell's, for a wheel that was just built.
  std::string torch_abi;                    // Of the torch that it was built against.
  std::vector<PartOutput> parts;            // Each answers for the libraries that it built.
  std::vector<WheelContents> dependencies;  // Wheels that are installed beside it.
  std::string native_sources;               // A file that was compiled for the builder's own CPU.
};

struct AuditReport {
  WheelContents contents;
  std::vector<Finding> problems;
  std::vector<Finding> warnings;
  /// The oldest manylinux policy that its symbols fit; empty if they fit none that is known.
  std::optional<int> policy;
  std::optional<GpuSupport> card_support;
  bool runs_in_part = false;  // A library has kernels for that card, and others that it cannot run.
  std::string torch;          // The version and ABI that it was built against.
  WheelNeeds needs;

  [[nodiscard]] bool ok() const { return problems.empty(); }
  [[nodiscard]] GpuCode gpu_code() const;
};

AuditReport audit(WheelContents contents, const Expectations& expected);

/// Globs for the libraries that stay outside a wheel: GPU runtimes, torch, and the declared ones.
Strings external_libraries(const AuditSettings& settings);
/// The libraries that `library` needs, and that neither the wheel, the system nor `external` has.
Strings missing_libraries(const Library& library, const WheelContents& wheel,
                          const Strings& external);
std::optional<int> oldest_policy(const WheelContents& wheel);

/// The part that built a library: by its bytes, or else, since it may have been stripped, by a name
/// that only one has. Null if none did.
const PartOutput* builder_of(const Library& library, const std::vector<PartOutput>& parts);

bool links_torch(const WheelContents& wheel);

// `audit` includes these groups of checks.
void audit_gpu_code(AuditReport& report, const Expectations& expected);
void audit_loading(AuditReport& report, const Expectations& expected);
void audit_python_abi(AuditReport& report, const WheelName& name);
void audit_company(AuditReport& report, const Expectations& expected, const WheelName& name);

/// Drops the findings of the checks that are skipped, and makes problems of the strict ones'
/// warnings.
void apply_severities(AuditReport& report, const AuditSettings& settings);

/// A JSON list with one object for each report.
std::string serialize(const std::vector<AuditReport>& reports);
/// The GPU targets of all the wheels in such a list; nothing if it has no wheel.
std::optional<Strings> gpu_targets_in(const std::string& reports);

}  // namespace wheelgrid
