#pragma once

#include <map>
#include <vector>

#include "job/environment/job_context.hpp"
#include "model/records.hpp"
#include "wheel/audit/contents.hpp"

namespace wheelgrid {

// The finish step takes the outputs of a build to artifacts. It runs in wheelgrid itself.

Manifest finish_manifest(const Recipe& recipe, const Finishing& settings,
                         std::vector<PartOutput> parts, const JobRecord& build);

struct Repair {
  StoredFile wheel;
  std::string command;
};

/// What the wheels of a finish manifest hold, and which of them a repair job must fix first.
struct Inspection {
  std::map<std::string, WheelContents> wheels;  // By name.
  std::vector<Repair> repairs;
};

Inspection inspect_wheels(const JobContext& context, const Manifest& manifest, Progress& progress);

/// Stamps and audits each wheel, or what its repair gave, and passes other files on. A wheel that
/// fails is copied to where the outcome's message says.
StepResult run_finish(const JobContext& context, const Manifest& manifest,
                      const Inspection& inspection,
                      const std::map<std::string, StepResult>& repairs, Progress& progress);

}  // namespace wheelgrid
