#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "base/progress.hpp"
#include "job/engine/gpus.hpp"

namespace wheelgrid {

/// Gives each GPU to one test at a time, among all processes that share `folder`.
class GpuPool {
 public:
  GpuPool(std::vector<Gpu> gpus, fs::path folder)
      : gpus_(std::move(gpus)), folder_(std::move(folder)) {}

  struct Lease {
    std::vector<Gpu> gpus;
    std::vector<FileLock> locks;
  };

  /// Throws Fault::unavailable unless this machine has what `need` asks for.
  void require(const GpuNeed& need) const;
  /// The first kind of card, of which there are enough, that can run the code of `need`. Throws
  /// Fault::unavailable, with the reason, if there is none.
  [[nodiscard]] TestedCard choose(const GpuNeed& need) const;
  /// Waits until enough are free at once. Throws Fault::unavailable after `patience`.
  Lease lease(const GpuNeed& need, std::optional<std::chrono::seconds> patience,
              Progress& progress) const;

 private:
  /// Those that meet `need`, and are of the kind that it has chosen, if it has.
  [[nodiscard]] std::vector<Gpu> candidates(const GpuNeed& need) const;

  std::vector<Gpu> gpus_;
  fs::path folder_;
};

}  // namespace wheelgrid
