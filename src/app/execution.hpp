#pragma once

#include <cstdint>
#include <memory>

#include "run/executors/executor.hpp"
#include "run/run_setup.hpp"

namespace wheelgrid {

// What the uses that run jobs share.

/// Where jobs run, and with how much.
struct ExecutorOptions {
  bool on_slurm = false;
  std::string engine = "auto";  // For the nodes.
  int threads = 0;              // 0: as many as there are cores.
  std::uint64_t memory = 0;     // 0: `run.memory`, or else all that there is.
  Strings labels;               // Of this machine.
};

std::unique_ptr<Executor> make_executor(const RunSetup& setup, const ExecutorOptions& options);

/// Warns of a damaged store, which a build does not make worse, and takes in what dead runs have
/// left in Slurm.
void prepare_store(Store& store, Observer& observer);

/// Loads a matrix, and passes on its warnings.
Matrix load_and_warn(const MatrixRequest& request, Observer& observer);
/// What a run was asked, but for its choice of cells. Needs no file of the caller's.
MatrixRequest request_of(const RunRecord& run, const Blobs& blobs);
/// The record with which more jobs join `run`.
RunRecord joining(const RunRecord& run);
/// Tells the cells which of their file names in `run` are published, and so cannot get other bytes.
void mark_published_names(Matrix& matrix, const Publications& published, const std::string& run);

}  // namespace wheelgrid
