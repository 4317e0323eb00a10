#include "app/shell.hpp"

#include "app/forecast.hpp"
#include "model/format/key.hpp"
#include "run/executors/job_log.hpp"

namespace wheelgrid {

int open_shell(const Matrix& matrix, const ShellOptions& options, const Services& services) {
  RunSetup setup(matrix, "shell",
                 {.out = options.out, .remotes = options.remotes, .with_tests = false}, services);
  const auto executor = make_executor(setup, {});
  look_up_all(setup, *executor);

  const Job& job = setup.graph.jobs[setup.plan.cells.at(0).build];
  const Outcome& outcome = job.outcome;
  if (outcome.status == Status::skipped)
    throw Error("the parts of " + job.name + " are not built", "`wheelgrid build` makes them");
  if (outcome.status > Status::built) {
    throw Error(outcome.message, outcome.hint,
                outcome.status == Status::no_runner ? Fault::unavailable : Fault::failure);
  }
  JobLog log(job.name, {}, {}, services.observer, services.stop);
  JobSpec spec =
      setup.spec_for(job, parse_manifest(setup.context.blobs.read(job.attempt.key)), false, log);
  spec.threads = executor->budget().threads;
  return run_shell(setup.context, spec, options.command, log);
}

}  // namespace wheelgrid
