#include "run/rebuild.hpp"

#include <map>
#include <set>

#include "wheel/inspect.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {
namespace {

std::string without_build_tag(const std::string& file) {
  auto name = parse_wheel_name(file);
  if (name) name->build.clear();
  return name ? name->file() : file;
}

}  // namespace

void keep_cells_of_run(Matrix& matrix, Store& store, const std::string& run) {
  std::set<std::string> names;
  for (const CellRecord& cell : store.cells(run)) names.insert(cell.name);
  std::erase_if(matrix.cells, [&](const Cell& cell) { return !names.contains(cell.name); });
  if (!matrix.cells.empty()) return;
  throw Error("run " + run + " has none of these cells",
              "it has " + join({names.begin(), names.end()}, ", "), Fault::usage);
}

void mark_published_names(Matrix& matrix, Store& store, const std::string& run) {
  std::map<std::string, std::map<std::string, std::string>> by_cell;
  for (const Publication& publication : store.publications(run)) {
    by_cell[publication.cell][fs::path(publication.path).filename()] = publication.sha256;
  }
  for (Cell& cell : matrix.cells) cell.finishing.published = by_cell[cell.name];
}

std::vector<Comparison> compare_with_run(const RunReport& trial, Store& store) {
  const std::vector<Artifact> originals = store.artifacts(trial.run.id);
  const Blobs& blobs = store.blobs();
  std::vector<Comparison> comparisons;
  for (const CellRecord& cell : trial.cells) {
    if (cell.artifacts.empty()) continue;
    std::map<std::string, Comparison> files;
    for (const Artifact& original : originals) {
      if (original.cell == cell.name)
        files[without_build_tag(original.file)].original = original.sha256;
    }
    for (const Artifact& rebuilt : cell.artifacts)
      files[without_build_tag(rebuilt.file)].rebuilt = rebuilt.sha256;
    for (auto& [file, comparison] : files) {
      comparison.cell = cell.name;
      comparison.file = file;
      const auto is_here = [&](const std::string& digest) {
        return !digest.empty() && blobs.intact(digest);
      };
      if (!comparison.is_same() && file.ends_with(".whl") && is_here(comparison.original) &&
          is_here(comparison.rebuilt)) {
        comparison.entries =
            differing_entries(blobs.path(comparison.original), blobs.path(comparison.rebuilt));
      }
      comparisons.push_back(comparison);
    }
  }
  return comparisons;
}

}  // namespace wheelgrid
