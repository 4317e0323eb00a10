#include "app/logs.hpp"

namespace wheelgrid {

std::vector<CellLog> logs_of(const std::string& run, const CellRecord& cell,
                             const History& history) {
  std::vector<CellLog> logs;
  for (const std::string& id : cell.jobs) {
    const JobRecord job = history.jobs.get(id);
    if (!job.log_blob.empty())
      logs.push_back({job.name, job.step, history.blobs.path(job.log_blob)});
  }
  if (const fs::path live = history.live.log_file(run, cell.name); fs::exists(live))
    logs.push_back({cell.name, succeeded(cell.build_status) ? Step::test : Step::build, live});
  return logs;
}

}  // namespace wheelgrid
