#pragma once

#include "engine/memory_guard.hpp"
#include "run/gpu_pool.hpp"
#include "run/runner.hpp"

namespace wheelgrid {

/// This machine, as a run may use it.
struct Machine {
  int threads = 0;           // 0: as many as there are cores.
  std::uint64_t memory = 0;  // 0: nearly all that there is.
  Strings labels;
  std::vector<Gpu> gpus;
  std::optional<std::chrono::seconds> queue_timeout;
};

class LocalRunner : public Runner {
 public:
  LocalRunner(Site& site, Machine machine);

  [[nodiscard]] Budget budget() const override { return budget_; }
  void require(const Needs& needs) override;
  StepResult run(const JobRecord& attempt, StepRequest request, Progress& progress) override;

 private:
  Site& site_;
  Machine machine_;
  Budget budget_;
  MemoryGuard guard_;
  GpuPool gpus_;
};

}  // namespace wheelgrid
