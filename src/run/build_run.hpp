#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "matrix/matrix.hpp"
#include "run/observer.hpp"
#include "run/report.hpp"
#include "store/store.hpp"

namespace wheelgrid {

class Graph;
class Runner;
struct Site;

struct BuildOptions {
  fs::path cache;
  fs::path out;
  std::string engine = "auto";
  bool force = false;
  bool refresh = false;
  int threads = 0;           // 0: as many as there are cores.
  std::uint64_t memory = 0;  // 0: `run.memory`, or else all that there is.
  Strings labels;
  bool no_test = false;
  std::string group;  // Wins over `run.group`.
  /// An earlier run for the jobs to join. They get its snapshots and locks.
  std::string run;
  Strings supplied;  // Files that stand for the build of the matrix's one cell.
  std::string note;  // For the record of `run`.
  /// The results do not join `run`, and no later job reuses them.
  bool trial = false;

  std::string remote_cache;
  std::string ccache_remote;
  bool remotes_are_read_only = false;
  /// Runs the builds and tests somewhere else than on this machine.
  std::function<std::unique_ptr<Runner>(Site&)> make_runner;
  /// Runs no job. Given the graph and the run, it names a shard for each job that is left.
  std::function<std::map<std::size_t, std::string>(const Graph&, const std::string&)> deal;
  std::string shard;  // Runs only the jobs of `run` that were dealt to this.
};

/// What `run` was asked, but for its choice of cells. Needs no file of the caller's.
MatrixRequest recorded_request(const RunRecord& run, const Blobs& blobs);

/// Snapshots the sources, runs the job graph of the matrix, registers each cell as it finishes
/// and copies its files out. Throws only for a fault of the run as a whole.
RunReport run_matrix(const MatrixRequest& request, const Matrix& matrix,
                     const BuildOptions& options, Store& store, Observer& observer,
                     const std::stop_token& stop);

/// Locks what `run_matrix` would, and says what it would run. With `compare`, also what has changed
/// since each job last succeeded.
std::vector<CellForecast> survey_matrix(const MatrixRequest& request, const Matrix& matrix,
                                        const BuildOptions& options, bool compare, Store& store,
                                        Observer& observer, const std::stop_token& stop);

/// Opens a shell in the environment of the build of the matrix's one cell. Returns its exit code.
int open_shell(const MatrixRequest& request, const Matrix& matrix, const BuildOptions& options,
               const std::string& command, Store& store, Observer& observer,
               const std::stop_token& stop);

}  // namespace wheelgrid
