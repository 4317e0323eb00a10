#include "app/init.hpp"

#include <set>

#include "app/first_matrix.hpp"
#include "executors/job_log.hpp"
#include "github/workflow.hpp"
#include "matrix/document.hpp"
#include "source/git.hpp"

namespace wheelgrid {
namespace {

Owned place_for(const fs::path& file, bool force) {
  if (force) return Owned::requested(file);
  if (!fs::exists(fs::symlink_status(file))) return Owned::vacant(file);
  throw Error(file.string() + " is there already", "edit it, or replace it with --force",
              Fault::usage);
}

void write_matrix(const fs::path& file, const InitOptions& options, Observer& observer) {
  const Owned place = place_for(file, options.force);
  const fs::path folder = fs::absolute(file).parent_path();
  const fs::path source = fs::absolute(options.source.empty() ? "." : options.source);
  JobLog log("source", {}, {}, observer, {});
  const ProjectTraits project =
      detect_traits(Snapshot({.source = source, .scratch = fs::temp_directory_path()}, log));
  fs::create_directories(folder);
  place.replace(first_matrix(project, fs::relative(source, folder)));
}

WorkflowFacts facts_of(MatrixRequest request, const fs::path& top) {
  WorkflowFacts facts{fs::relative(request.file, top), {""}};
  const Value document = read_document(request.file);
  if (const Value* profiles = document.find("profile")) {
    for (const Value& profile : profiles->items) facts.profiles.push_back(profile.key);
  }
  std::set<std::string> secrets;
  for (const std::string& profile : facts.profiles) {
    request.profile = profile;
    const Matrix matrix = load_matrix(request);
    for (const auto* cells : {&matrix.cells, &matrix.part_cells}) {
      for (const Cell& cell : *cells) {
        for (const auto* step : {&cell.build, &cell.test})
          secrets.insert(step->recipe.secrets.begin(), step->recipe.secrets.end());
      }
    }
  }
  facts.secrets = {secrets.begin(), secrets.end()};
  return facts;
}

}  // namespace

Strings init_project(const InitOptions& options, Observer& observer) {
  const fs::path& matrix = options.matrix.file;
  Strings written;
  if (!options.github || !fs::exists(matrix)) {
    write_matrix(matrix, options, observer);
    written.push_back(matrix);
  }
  if (!options.github) return written;

  const Git git(fs::current_path(), {});
  const fs::path top = git.covers_folder() ? git.top() : fs::current_path();
  const fs::path workflow = fs::proximate(top / ".github/workflows/wheels.yml");
  const Owned place = place_for(workflow, options.force);
  const std::string text = workflow_text(facts_of(options.matrix, top));
  fs::create_directories(workflow.parent_path());
  place.replace(text);
  written.push_back(workflow);
  return written;
}

}  // namespace wheelgrid
