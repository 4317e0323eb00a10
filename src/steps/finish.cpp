#include <fmt/core.h>

#include <fstream>

#include "base/error.hpp"
#include "steps/step.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {
namespace {

/// Raise this whenever the step checks or changes something new.
constexpr const char* finish_version = "1";

bool starts_like_zip(const fs::path& file) {
  std::string magic(4, '\0');
  std::ifstream(file, std::ios::binary).read(magic.data(), 4);
  return magic == "PK\3\4";
}

std::string fault_of(const std::string& file, const fs::path& bytes, const Target& target) {
  const auto wheel = parse_wheel_name(fs::path(file).filename());
  if (!wheel) return "is not named as a wheel must be";
  if (!starts_like_zip(bytes)) return "is not a ZIP archive";
  if (!wheel->installs_on(target.python)) return "is not for Python " + target.python.name();
  if (!wheel->installs_on(target.arch)) return "is not for Linux on " + name(target.arch);
  return {};
}

}  // namespace

Manifest finish_manifest(const Target& target, const std::vector<StoredFile>& built) {
  Manifest manifest{.step = Step::finish, .driver = finish_version, .recipe = {.target = target}};
  for (const StoredFile& file : built) manifest.inputs[file.name] = file.sha256;
  return manifest;
}

StepResult run_finish(Site& site, const Manifest& manifest, Progress& progress) {
  StepResult result{.outcome = {Status::built}};
  for (const auto& [file, digest] : manifest.inputs) {
    const fs::path bytes = site.store.blobs().path(digest);
    const std::string fault =
        file.ends_with(".whl") ? fault_of(file, bytes, manifest.recipe.target) : "";
    if (!fault.empty()) {
      return {
          .outcome = {Status::failed, Reason::audit, fmt::format("{} {}", file, fault),
                      "build with the job's own `python`; the file is kept at " + bytes.string()}};
    }
    progress.note(fmt::format("{} sha256:{}", file, digest));
    result.outputs.push_back({file, digest, fs::file_size(bytes)});
  }
  return result;
}

}  // namespace wheelgrid
