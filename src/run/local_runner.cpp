#include "run/local_runner.hpp"

#include <fmt/core.h>

namespace wheelgrid {
namespace {

Budget budget_of(const Machine& machine) {
  // The rest is left to wheelgrid and the system, so that the kernel need not pick a victim.
  return {machine.threads > 0 ? machine.threads : usable_cores(),
          machine.memory > 0 ? machine.memory : usable_memory() / 20 * 19,
          static_cast<int>(machine.gpus.size())};
}

}  // namespace

LocalRunner::LocalRunner(Site& site, Machine machine)
    : site_(site),
      machine_(std::move(machine)),
      budget_(budget_of(machine_)),
      guard_(budget_.memory),
      gpus_(machine_.gpus, site.cache / "gpus") {}

void LocalRunner::require(const Needs& needs) {
  gpus_.require(needs.gpu);
  for (const std::string& label : needs.labels) {
    if (contains(machine_.labels, label)) continue;
    throw Error(
        fmt::format("the {} needs a machine with the label \"{}\"", name(needs.step), label),
        "if this is one, add --label " + shell_quote(label), Fault::unavailable);
  }
}

StepResult LocalRunner::run(const JobRecord& /*attempt*/, StepRequest request, Progress& progress) {
  request.bounds.guard = &guard_;
  if (request.manifest.step == Step::build) return run_build(site_, request, progress);

  GpuPool::Lease lease;
  const GpuClaim claim = [&] {
    const GpuNeed& need = request.manifest.gpu;
    if (need.count > 0) lease = gpus_.lease(need, machine_.queue_timeout, progress);
    for (const Gpu& gpu : lease.gpus)
      progress.note(fmt::format("on {} ({})", gpu.card.name, gpu.id));
    return lease.gpus;
  };
  // Nothing is set aside for it. This only keeps a modest test from paying for a greedy build.
  request.bounds.memory = budget_.memory / 4;
  return run_test(site_, request, claim, progress);
}

}  // namespace wheelgrid
