#include "publish/publish.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "publish/provenance.hpp"
#include "wheel/metadata.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {
namespace {

constexpr std::uint64_t largest_release_asset = 2 * gibibyte - 1;

std::unique_ptr<FileTarget> open_index(const Destination& to) {
  return open_target(to.address, {.scratch = to.scratch, .exclusive = !to.dry_run});
}

bool is_meant(const std::string& subject, const std::string& file) {
  const auto wheel = parse_wheel_name(file);
  if (!wheel || subject == file) return subject == file;
  const std::size_t equals = subject.find("==");
  if (equals != std::string::npos &&
      normal_project(subject.substr(0, equals)) != normal_project(wheel->project))
    return false;
  const std::string version =
      normal_version(equals == std::string::npos ? subject : subject.substr(equals + 2));
  return !version.empty() &&
         (version == normal_version(wheel->version) || version == public_version_of(file));
}

/// The folders that list a file that `subject` means. Throws if there is none.
Strings shelves_with(const std::string& subject, const std::string& top, FileTarget& target,
                     const fs::path& scratch) {
  IndexUpdate reader(target, scratch);
  Strings folders;
  Strings versions;
  for (const std::string& folder : reader.find_shelves(top)) {
    for (const auto& file : reader.shelf(folder).files) {
      if (is_meant(subject, file.first) && !contains(folders, folder)) folders.push_back(folder);
      if (!contains(versions, public_version_of(file.first)))
        versions.push_back(public_version_of(file.first));
    }
  }
  if (!folders.empty()) return folders;
  throw Error(fmt::format("{} has no {}", path_in(target.name(), top), subject),
              versions.empty() ? "nothing is published there" : "it has " + join(versions, ", "),
              Fault::usage);
}

void refuse_if_unfinished(const std::string& subject, const std::string& top, FileTarget& target,
                          IndexUpdate& reader) {
  const auto is_subject = [&](const auto& file) { return is_meant(subject, file.first); };
  for (const fs::path page : target.list(top, 8)) {
    if (page.filename() != "withheld.json") continue;
    const auto& pending = reader.shelf(path_in(top, page.parent_path())).withheld.pending;
    if (std::none_of(pending.begin(), pending.end(), is_subject)) continue;
    throw Error(fmt::format("the publishing of {} to the {} channel did not finish", subject, top),
                "run that `wheelgrid publish` again first");
  }
}

}  // namespace

void check_size(const Artifact& artifact, const Destination& to, std::uint64_t usual) {
  const std::uint64_t limit = to.max_size > 0 ? to.max_size : usual;
  if (limit == 0 || artifact.size <= limit) return;
  throw Error(fmt::format("{} takes {}, over the limit of {}; nothing has changed", artifact.file,
                          format_size(artifact.size), format_size(limit)),
              "`wheelgrid audit` shows what each GPU target takes; if the target allows more, pass "
              "--max-size");
}

std::vector<Action> publish_index(const Release& release, const Destination& to, Store& store) {
  const auto target = open_index(to);
  IndexUpdate update(*target, to.scratch);
  std::vector<Publication> publications;
  std::map<std::string, int> keep;
  std::set<std::string> versions;
  for (const auto& [artifact, cell] : release.files) {
    const std::string name = fs::path(artifact.file).filename();
    const auto wheel = parse_wheel_name(name);
    if (!wheel && !to.flat) continue;
    check_size(artifact, to, to.flat ? largest_release_asset : 0);
    const std::string folder = to.flat
                                   ? ""
                                   : path_in(cell.index == "." ? "" : cell.index,
                                             replace_all(normal_project(wheel->project), "_", "-"));
    IndexFile file{artifact.sha256, artifact.size, utc_now()};
    std::map<std::string, fs::path> parts = {
        {"", artifact.path}, {provenance_suffix, update.stage(provenance_of(artifact, store))}};
    if (wheel) {
      const std::string metadata = read_metadata(artifact.path);
      file.requires_python = join(header_values(metadata, "Requires-Python"), ",");
      file.metadata_sha256 = sha256(metadata);
      parts[metadata_suffix] = update.stage(metadata);
    }
    update.add(folder, name, file, parts);
    publications.push_back(
        {target->name(), path_in(folder, name), artifact.sha256, artifact.run, cell.name});
    versions.insert(public_version_of(name));
    if (cell.channel == "nightly" && cell.keep > 0)
      keep[folder] = std::max(keep[folder], cell.keep);
  }
  if (publications.empty())
    throw Error("the run has no wheel for an index", "--flat publishes other files too");
  for (const auto& [folder, count] : keep) update.prune(folder, count, versions);
  if (to.dry_run) return update.commit(true);

  // Before they go up, so that a kill cannot leave a published file for collection to take.
  for (const Publication& publication : publications) store.record_publication(publication);
  std::vector<Action> actions = update.commit(false);
  for (const Action& action : actions) {
    if (action.verb == "delete") store.record_removal(target->name(), action.path);
  }
  return actions;
}

std::vector<Action> promote(const std::string& subject, const Destination& to, Store& store) {
  const std::string from = "test";
  const auto target = open_index(to);
  IndexUpdate source(*target, to.scratch);
  IndexUpdate update(*target, to.scratch);
  refuse_if_unfinished(subject, from, *target, source);

  std::vector<Publication> publications;
  for (const std::string& folder : shelves_with(subject, from, *target, to.scratch)) {
    const IndexUpdate::Shelf& shelf = source.shelf(folder);
    const std::string destination = "release" + folder.substr(from.size());
    for (auto [name, file] : shelf.files) {
      if (!is_meant(subject, name) || file.yanked) continue;
      std::map<std::string, fs::path> parts;
      for (const char* suffix : {"", metadata_suffix, provenance_suffix}) {
        if (!shelf.present.contains(name + suffix) ||
            update.shelf(destination).files.contains(name))
          continue;
        parts[suffix] = to.dry_run ? fs::path() : update.fetch(path_in(folder, name + suffix));
      }
      if (!to.dry_run && !parts.empty() && sha256_file(parts[""]) != file.sha256) {
        throw Error(path_in(folder, name) + " does not have the digest that its page states",
                    "something has replaced it; publish a new version");
      }
      file.uploaded = utc_now();
      update.add(destination, name, file, parts);
      publications.push_back({target->name(), path_in(destination, name), file.sha256});
    }
  }
  if (publications.empty())
    throw Error(subject + " is yanked", "take that back with `wheelgrid yank --undo` first");
  if (to.dry_run) return update.commit(true);
  for (const Publication& publication : publications) store.record_publication(publication);
  return update.commit(false);
}

std::vector<Action> yank(const std::string& subject, const std::string& channel,
                         const std::optional<std::string>& reason, const Destination& to) {
  const auto target = open_index(to);
  IndexUpdate update(*target, to.scratch);
  for (const std::string& folder : shelves_with(subject, channel, *target, to.scratch)) {
    for (auto& [name, file] : update.shelf(folder).files) {
      if (is_meant(subject, name)) file.yanked = reason;
    }
  }
  return update.commit(to.dry_run);
}

}  // namespace wheelgrid
