#include <fmt/core.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/first_matrix.hpp"
#include "github/workflow.hpp"
#include "matrix/document.hpp"
#include "report/json_report.hpp"
#include "report/progress_view.hpp"
#include "report/table.hpp"
#include "run/job_log.hpp"
#include "source/git.hpp"

namespace wheelgrid {
namespace {

Owned place_for(const fs::path& file, const Arguments& arguments) {
  if (arguments.force) return Owned::requested(file);
  if (!fs::exists(fs::symlink_status(file))) return Owned::vacant(file);
  throw Error(file.string() + " is there already", "edit it, or replace it with --force",
              Fault::usage);
}

void write_matrix(const fs::path& file, const Arguments& arguments) {
  const Owned place = place_for(file, arguments);
  const fs::path folder = fs::absolute(file).parent_path();
  const fs::path source = fs::absolute(arguments.subject.empty() ? "." : arguments.subject);
  const auto view = make_progress_view(false);
  JobLog log("source", {}, {}, *view, {});
  const ProjectTraits project =
      survey_project(Snapshot({.source = source, .scratch = fs::temp_directory_path()}, log));
  fs::create_directories(folder);
  place.replace(first_matrix(project, fs::relative(source, folder)));
}

WorkflowFacts facts_of(const Arguments& arguments, const fs::path& top) {
  MatrixRequest request = matrix_request(arguments);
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

int init_command(const Arguments& arguments) {
  const fs::path matrix = matrix_file(arguments);
  Strings written;
  if (!arguments.github || !fs::exists(matrix)) {
    write_matrix(matrix, arguments);
    written.push_back(matrix);
  }
  if (arguments.github) {
    const Git git(fs::current_path(), {});
    const fs::path top = git.covers_folder() ? git.top() : fs::current_path();
    const fs::path workflow = fs::proximate(top / ".github/workflows/wheels.yml");
    const Owned place = place_for(workflow, arguments);
    const std::string text = workflow_text(facts_of(arguments, top));
    fs::create_directories(workflow.parent_path());
    place.replace(text);
    written.push_back(workflow);
  }
  const char* next =
      arguments.github
          ? "set the repository variables that its first lines name"
          : "`wheelgrid doctor` says what this machine can build, and `wheelgrid build` builds it";
  print(stdout, arguments.json
                    ? files_json(written)
                    : fmt::format("wrote {}\nnext: {}\n", printable(join(written, " and ")), next));
  return exit_code::done;
}

}  // namespace wheelgrid
