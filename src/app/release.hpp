#pragma once

#include <optional>
#include <vector>

#include "job/environment/job_context.hpp"
#include "publish/publish.hpp"

namespace wheelgrid {

// The uses that change an index. Each gives `to` a scratch folder in the cache.

struct Published {
  std::vector<Action> actions;
  Strings left_out;  // Cells, each with the cause.
};

Published publish_run(const std::string& run, const ReleaseRules& rules, Destination to,
                      const Machine& machine, const History& history, Publications& published);
std::vector<Action> promote_version(const std::string& subject, Destination to,
                                    const Machine& machine, const History& history,
                                    Publications& published);

struct YankOptions {
  std::string subject;
  std::string channel;                // Empty for all.
  std::optional<std::string> reason;  // With none, the mark is taken off.
};

std::vector<Action> yank_version(const YankOptions& options, Destination to,
                                 const Machine& machine);

}  // namespace wheelgrid
