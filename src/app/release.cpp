#include "app/release.hpp"

#include <set>

#include "base/hex.hpp"
#include "job/cache/work_folder.hpp"
#include "model/format/key.hpp"

namespace wheelgrid {
namespace {

WorkFolder scratch_in(const Machine& machine) {
  return {machine.cache, "publish-" + random_hex(12), machine.engines};
}

void refuse_unfit_signing(const Release& release, const SigningKey& key, const std::string& address,
                          const History& history) {
  if (is_upload_url(address)) {
    throw Error("an upload URL takes no signature of ours",
                "leave out --sign; twine can add PyPI's own attestations", Fault::usage);
  }
  std::set<std::string> listings;
  for (const ReleaseFile& file : release.files) {
    for (const JobRecord& build : history.artifacts.builds_behind(file.artifact))
      listings.insert(parse_manifest(history.blobs.read(build.key)).source);
  }
  for (const std::string& listing : listings) {
    if (history.blobs.read(listing).find(key.file_sha256()) == std::string::npos) continue;
    throw Error(
        "this key lay in the source, so the build could read it and the store has it; nothing has "
        "changed",
        "make a new key, and keep it outside the project");
  }
}

}  // namespace

Published publish_run(const std::string& run, const ReleaseRules& rules, Destination to,
                      const Machine& machine, const History& history, Publications& published) {
  const Release release = choose_release(history, run, rules);
  if (to.key) refuse_unfit_signing(release, *to.key, to.address, history);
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
