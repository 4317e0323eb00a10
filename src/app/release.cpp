#include "app/release.hpp"

#include "base/hex.hpp"
#include "cache/work_folder.hpp"

namespace wheelgrid {
namespace {

WorkFolder scratch_in(const Machine& machine) {
  return {machine.cache, "publish-" + random_hex(12), machine.engines};
}

}  // namespace

Published publish_run(const std::string& run, const ReleaseRules& rules, Destination to,
                      const Machine& machine, const History& history, Publications& published) {
  const Release release = choose_release(history, run, rules);
  const WorkFolder work = scratch_in(machine);
  to.scratch = work.path();
  return {
      (is_upload_url(to.address) ? upload_release : publish_index)(release, to, history, published),
      release.left_out};
}

std::vector<Action> promote_version(const std::string& subject, Destination to,
                                    const Machine& machine, const History& history,
                                    Publications& published) {
  const WorkFolder work = scratch_in(machine);
  to.scratch = work.path();
  return promote(subject, to, history, published);
}

std::vector<Action> yank_version(const YankOptions& options, Destination to,
                                 const Machine& machine) {
  const WorkFolder work = scratch_in(machine);
  to.scratch = work.path();
  return yank(options.subject, options.channel, options.reason, to);
}

}  // namespace wheelgrid
