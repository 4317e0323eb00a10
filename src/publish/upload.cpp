#include <fmt/core.h>

#include "base/sha256.hpp"
#include "publish/publish.hpp"
#include "util/process.hpp"
#include "util/units.hpp"
#include "wheel/metadata.hpp"
#include "wheel/stamp.hpp"

namespace wheelgrid {
namespace {

constexpr std::uint64_t largest_on_pypi = 100U << 20U;

Error refusal(const std::string& file, const std::string& why, const std::string& hint) {
  return Error(fmt::format("PyPI would refuse {}: {}; nothing was uploaded", file, why), hint);
}

/// Writes the wheel to `folder` under the name that PyPI takes, and returns it as an artifact.
Artifact copy_for_upload(const Artifact& artifact, WheelName name, const fs::path& folder) {
  for (const std::string& platform : name.platforms) {
    if (platform.starts_with("linux_"))
      throw refusal(artifact.file, "its tag is not manylinux",
                    "take \"manylinux\" out of audit.skip");
  }
  for (const std::string& dependency :
       header_values(read_metadata(artifact.path), "Requires-Dist")) {
    if (contains(split(dependency, ';')[0], '@')) {
      throw refusal(artifact.file, "it depends on a URL", "name that package by its version");
    }
  }
  name.project = normal_project(name.project);
  name.version = split(name.version, '+')[0];
  Artifact copy = artifact;
  copy.file = name.file();
  copy.path = folder / copy.file;
  fs::create_directories(folder);
  if (copy.file == fs::path(artifact.file).filename()) {
    fs::copy_file(artifact.path, copy.path, fs::copy_options::skip_existing);
    return copy;
  }
  // Cells can share a file.
  if (!fs::exists(copy.path)) stamp_wheel(artifact.path, name, Owned::vacant(copy.path));
  copy.derived_from = artifact.sha256;
  copy.sha256 = sha256_file(copy.path);
  copy.size = fs::file_size(copy.path);
  copy.created = utc_now();
  return copy;
}

void twine(const Strings& arguments, const Variables& settings, const char* hint,
           std::optional<std::chrono::seconds> timeout = {}) {
  Command command{.argv = {"twine", "--no-color"}, .env = host_variables(), .timeout = timeout};
  append(command.argv, arguments);
  for (const auto& [name, value] : settings) (*command.env)[name] = value;
  const ProcessResult result = run_process(command);
  if (result.timed_out) {
    throw Error("the upload URL did not answer in time",
                "check that this machine can reach it; running this again uploads the rest");
  }
  if (!result.ok())
    throw Error(
        fmt::format("twine {} failed:\n{}", arguments[0], trim(result.output + result.error)),
        hint);
}

}  // namespace

std::vector<Action> upload_release(const Release& release, const Destination& to,
                                   const History& history, Publications& published) {
  const bool any_named =
      std::any_of(release.files.begin(), release.files.end(),
                  [](const ReleaseFile& file) { return file.cell.pypi == true; });
  std::map<std::string, Artifact> copies;
  for (const auto& [artifact, cell] : release.files) {
    const auto name = parse_wheel_name(fs::path(artifact.file).filename());
    if (!name || !cell.pypi.value_or(!any_named)) continue;
    const Artifact copy = copy_for_upload(artifact, *name, to.scratch / artifact.sha256);
    check_size(copy, to, largest_on_pypi);
    const Artifact& first = copies.try_emplace(copy.file, copy).first->second;
    if (first.sha256 == copy.sha256) continue;
    throw Error(fmt::format("without their local versions, {} and {} are both {}", first.cell,
                            cell.name, copy.file),
                "set release.pypi = true for the one variant that is to go there, and build again");
  }
  if (copies.empty())
    throw Error("no cell of this run is for an upload URL", "set release.pypi = true for some");
  Strings check = {"check"};
  for (const auto& copy : copies) check.push_back(copy.second.path);
  twine(check, {}, "correct the project's metadata; nothing was uploaded");

  const std::string target = public_form(to.address);
  const std::vector<Publication> earlier = published.of_run(release.files[0].artifact.run);
  std::vector<Action> actions;
  for (const auto& entry : copies) {
    const Artifact& copy = entry.second;
    const auto is_same = [&](const Publication& p) {
      return p.target == target && p.sha256 == copy.sha256;
    };
    if (std::any_of(earlier.begin(), earlier.end(), is_same)) continue;
    actions.push_back({"upload", copy.file});
    if (to.dry_run) continue;
    // twine would wait for ever.
    constexpr std::uint64_t fewest_bytes_a_second = 20'000;
    const std::chrono::seconds patience(30 + copy.size / fewest_bytes_a_second);
    to.on_wait(fmt::format("uploading {}, for up to {}", copy.file,
                           format_duration(static_cast<double>(patience.count()))));
    // In a variable, since the address may hold a password.
    twine({"upload", "--non-interactive", "--disable-progress-bar", copy.path},
          {{"TWINE_REPOSITORY_URL", to.address}},
          "check TWINE_USERNAME and TWINE_PASSWORD, and that the version is new; running this "
          "again uploads the rest",
          patience);
    if (!copy.derived_from.empty()) {
      std::ignore = history.blobs.put_file(copy.path);
      published.record_copy(copy);
    }
    published.record({{target, copy.file, copy.sha256, copy.run, copy.cell}});
  }
  return actions;
}

}  // namespace wheelgrid
