#pragma once

#include <set>
#include <vector>

#include "store/store.hpp"

namespace wheelgrid {

/// The matrix file and profile that a command was given; either may be empty.
struct MatrixChoice {
  std::string file;
  std::string profile;

  [[nodiscard]] fs::path path() const;
};

/// Newest first. With no file named and none here, those of every matrix file.
std::vector<RunRecord> runs_of_matrix(const Runs& table, const MatrixChoice& matrix);
/// The Python projects of which this matrix file has built wheels, under any profile.
std::set<std::string> projects_of_matrix(const History& history, const MatrixChoice& matrix);
/// The run that `word` names: by its id, the start of its id, or as `latest`, which "" means too.
std::string find_run(const Runs& table, const MatrixChoice& matrix, const std::string& word);
/// The one cell that `glob` matches, in the run that `run` names, or else in the newest that has
/// it: a retry of one cell must not hide the others.
std::pair<std::string, CellRecord> find_cell(const Runs& table, const MatrixChoice& matrix,
                                             const std::string& run_word, const std::string& glob);

}  // namespace wheelgrid
