#include "run/dry_runner.hpp"

#include <fmt/core.h>

#include "run/manifests.hpp"

namespace wheelgrid {

DryRunner::DryRunner(RunSetup& setup, Executor* executor)
    : setup_(setup),
      executor_(executor),
      cache_(setup.services.store.jobs, setup.context.blobs, setup.remote,
             {.refresh = setup.locks.refreshing()}) {}

std::optional<Outcome> DryRunner::prepare(std::size_t task, const std::stop_token& stop) {
  Job& job = setup_.graph.jobs[task];
  job.attempt.source_blob = job.source.archive;
  JobLog log(job.name, {}, secrets_of(job.recipe()), setup_.services.observer, stop);
  auto outcome = outcome_or_error([&]() -> Outcome {
    if (job.step == Step::build && job.recipe().target.os != "linux") return cache_.find_added(job);
    if (borrow_build(job, setup_.graph.jobs, setup_.context.blobs)) return {Status::cached};
    if (executor_ == nullptr) return lock_for_others(job, log);
    if (setup_.graph.waits(job)) return {Status::skipped};
    if (job.step != Step::finish) executor_->require(needs_of(job));
    return {is_cached(job, log) ? Status::cached : Status::not_run};
  });
  log.rest();
  return outcome;
}

bool DryRunner::is_cached(Job& job, Progress& progress) {
  const Manifest manifest = manifest_of(job, setup_.graph.jobs, setup_.resolver, executor_,
                                        setup_.context.blobs, progress);
  return cache_.look_up(job.attempt, manifest, *job.build);
}

Outcome DryRunner::lock_for_others(Job& job, JobLog& log) {
  if (job.step == Step::test && job.recipe().target.os != "linux")
    return {Status::no_runner, Reason::none, "only Linux cells are tested"};
  try {
    if (!setup_.graph.waits(job) && is_cached(job, log)) return {Status::cached};
    setup_.resolver.lock_ahead(job.step, job.recipe(), job.source, log);
  } catch (const Error& error) {
    log.warn(fmt::format("the {} of {} cannot be locked here, and is left to its runner: {}",
                         name(job.step), job.name, log.mask(error.what())),
             error.hint());
  }
  return {Status::not_run};
}

}  // namespace wheelgrid
