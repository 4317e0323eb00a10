#pragma once

#include <string>

#include "run/build_run.hpp"
#include "run/job_executor.hpp"
#include "run/work_folder.hpp"
#include "transfer/remote_cache.hpp"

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
  RemoteCache remote;
  LockBook locks;
  Sources sources;
  std::unique_ptr<Runner> runner;
  ExecutorOptions settings;

  Services services(Observer& observer) {
    return {site, locks, sources, remote, *runner, observer};
  }
};

}  // namespace wheelgrid
