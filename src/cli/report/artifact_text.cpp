#include <fmt/core.h>

#include <vector>

#include "cli/report/table.hpp"
#include "cli/report/text_report.hpp"
#include "job/toolchain/toolchain.hpp"
#include "model/format/key.hpp"
#include "model/format/locks.hpp"
#include "store/source/pyproject.hpp"
#include "util/units.hpp"

namespace wheelgrid {

std::string artifact_details_text(const Artifact& artifact, const JobRecord& build,
                                  const Blobs& blobs) {
  const auto manifest = parse_manifest(blobs.read(build.key));
  const auto environment = parse_environment(blobs.read(manifest.environment));
  Strings tools;
  for (const Component& piece : describe_environment(environment)) {
    if (piece.is_main) tools.push_back(piece.name + ' ' + piece.version);
  }
  Strings requirements;
  for (const auto& pin : pins_in(blobs.read(manifest.requirements)))
    requirements.push_back(pin.second);
  const auto& image = environment.image;
  std::vector<Strings> rows = {
      {"file", artifact.file},
      {"sha256", artifact.sha256},
      {"size", fmt::format("{} ({} bytes)", format_size(artifact.size), artifact.size)},
      {"path", artifact.path},
      {"cell", artifact.cell},
      {"label", artifact.label},
      {"run", artifact.run},
      {"built",
       fmt::format("{} in run {}{}", build.started, build.run, build.impure ? " (impure)" : "")},
      {"key", build.key},
      {"source", manifest.source},
      {"commit", build.source_commit},
      {"image", image ? join({manifest.recipe.image, image->id, image->digest}, " ") : ""},
      {"toolchain", join(tools, ", ")},
      {"requirements", join(requirements, " ")},
      {"gpu-archs", join(manifest.recipe.gpu_archs, " ")}};
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  return render_table(rows);
}

std::string gc_text(const Freed& freed, bool dry_run) {
  const Collected& store = freed.store;
  const char* verb = dry_run ? "would free" : "freed";
  std::string text = store.artifacts.empty() ? "" : artifacts_text(store.artifacts) + '\n';
  text += fmt::format("store: {} {} in {}; {} stay\n", verb, format_size(store.bytes),
                      count_of(store.files, "file"), format_size(store.bytes_left));
  text += freed.cache.was_busy
              ? "cache: left alone, since a build is using it\n"
              : fmt::format("cache: {} {}\n", verb, format_size(freed.cache.bytes));
  for (const std::string& entry : freed.cache.entries) text += "  " + printable(entry) + '\n';
  return text;
}

std::string pruned_text(const PrunedRemote& pruned, bool dry_run) {
  return fmt::format("remote compiler cache: {} {} in {}; {} stay\n",
                     dry_run ? "would free" : "freed", format_size(pruned.bytes),
                     count_of(pruned.files, "file"), format_size(pruned.bytes_left));
}

std::string verify_text(const Verified& result) {
  std::string text;
  for (const BadBlob& blob : result.bad) {
    text += fmt::format(
        "{} {} {}\n", blob.problem, blob.sha256,
        blob.artifacts.empty() ? "(a log or an input)" : printable(join(blob.artifacts, " ")));
  }
  text += fmt::format("{} checked, {} bad\n", count_of(result.checked, "file"), result.bad.size());
  if (!result.bad.empty())
    text += "hint: a bad file is never served; `wheelgrid build` builds it again\n";
  return text;
}

}  // namespace wheelgrid
