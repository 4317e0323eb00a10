#pragma once

#include <string>

#include "run/build_run.hpp"
#include "run/local_executor.hpp"
#include "run/work_folder.hpp"

namespace wheelgrid {

/// As runs record it.
std::string matrix_file_of(const MatrixRequest& request);

/// A planned matrix with its sources in the store, and a place to work in.
struct Setup {
  Setup(const MatrixRequest& request, const Matrix& matrix, const BuildOptions& options,
        const std::string& run, Store& store, Observer& observer, const std::stop_token& stop);

  Plan plan;
  Graph graph;
  Engines engines;
  WorkFolder work;
  Site site;
  LockBook locks;
  Sources sources;
  ExecutorOptions settings;
};

}  // namespace wheelgrid
