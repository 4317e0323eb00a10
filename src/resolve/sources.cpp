#include "resolve/sources.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

std::string archive_request(const std::string& listing) { return sha256("snapshot\n" + listing); }

}  // namespace

Sources::Sources(Site& site, const fs::path& matrix_file, const fs::path& output_folder)
    : site_(site),
      matrix_file_(fs::canonical(fs::absolute(matrix_file).parent_path()) / matrix_file.filename()),
      output_folder_(fs::weakly_canonical(fs::absolute(output_folder) / "x").parent_path()) {}

Sources::Stored& Sources::snapshot(const fs::path& source, bool with_repository,
                                   Progress& progress) {
  Stored& stored = snapshots_[{source, with_repository}];
  if (!stored.snapshot) {
    stored.snapshot = std::make_unique<Snapshot>(
        Snapshot::Request{.source = source,
                          .excluded = {output_folder_, site_.store.folder(), site_.cache},
                          .matrix_file = matrix_file_,
                          .with_repository = with_repository,
                          .scratch = site_.work,
                          .digests = site_.cache / "digests" /
                                     sha256(source.string() + (with_repository ? "\n" : ""))},
        progress);
  }
  return stored;
}

const std::string& Sources::listing(Stored& stored, const Strings& sources) {
  std::string& digest = stored.listings[sources];
  if (digest.empty()) digest = site_.store.blobs().put_text(stored.snapshot->listing(sources));
  return digest;
}

std::string Sources::archive(Stored& stored, Progress& progress) {
  const StoredFile file = site_.store.blobs().put(
      [&](const Sink& sink) { stored.snapshot->archive(sink, progress.stop()); });
  site_.store.record_lock(archive_request(listing(stored, {})), file.sha256);
  return stored.checked_archive = file.sha256;
}

std::string Sources::sound_archive(const std::string& archive, Progress& progress) {
  const std::scoped_lock lock(checking_);
  for (auto& [source, stored] : snapshots_) {
    if (stored.archive != archive) continue;
    if (!stored.checked_archive.empty()) return stored.checked_archive;
    if (!site_.store.blobs().intact(archive)) return this->archive(stored, progress);
    stored.checked_archive = archive;
  }
  return archive;
}

LockedSource Sources::lock(const std::string& source, std::optional<bool> git, const Recipe& recipe,
                           Progress& progress) {
  const fs::path path = fs::weakly_canonical(matrix_file_.parent_path() / source);
  if ((path / "") == (output_folder_ / "")) {
    throw Error("the output folder is the source itself",
                "name a folder of its own with --out, such as wheelhouse", Fault::usage);
  }
  Stored* stored = &snapshot(path, git.value_or(false), progress);
  const Snapshot& files = *stored->snapshot;
  const fs::path package = recipe.package;
  const std::string pyproject = files.read(package / "pyproject.toml", recipe.sources);
  const bool is_project =
      !pyproject.empty() || !files.read(package / "setup.py", recipe.sources).empty();
  if (!files.has_folder(recipe.package) ||
      (!is_project && recipe.command.empty() && recipe.before.empty())) {
    throw Error(fmt::format("the snapshot of {} has no pyproject.toml or setup.py",
                            (path / package).lexically_normal().string()),
                "point project.source and project.package at the project; files that git ignores "
                "or that build.sources leaves out are not in the snapshot",
                Fault::usage);
  }

  LockedSource locked;
  // A part with a command of its own need not be a Python project, nor want that one's tools.
  if (recipe.command.empty() || (is_project && recipe.outputs.empty())) {
    locked.build_system =
        read_build_system((path / package / "pyproject.toml").lexically_normal(), pyproject);
  }
  if (!git && !files.commit().empty() && locked.build_system.takes_version_from_git()) {
    stored = &snapshot(path, true, progress);
  }
  if (stored->archive.empty()) {
    const auto known = site_.store.locked_blob(archive_request(listing(*stored, {})));
    stored->archive = known ? *known : archive(*stored, progress);
  }
  locked.listing = listing(*stored, recipe.sources);
  locked.archive = stored->archive;
  locked.commit = stored->snapshot->commit();
  return locked;
}

}  // namespace wheelgrid
