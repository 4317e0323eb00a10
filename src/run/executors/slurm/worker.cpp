#include <fmt/core.h>

#include <condition_variable>
#include <thread>

#include "base/sha256.hpp"
#include "job/cache/work_folder.hpp"
#include "model/format/key.hpp"
#include "model/format/locks.hpp"
#include "run/executors/job_log.hpp"
#include "run/executors/local.hpp"
#include "run/executors/slurm/slurm.hpp"
#include "run/executors/slurm/spool.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

/// The submitter reads all else from the log.
class PhaseWriter : public Observer {
 public:
  explicit PhaseWriter(const SpoolFolder& spooled) : spooled_(spooled) {}

  void job_phase(const std::string& /*job*/, const std::string& phase) override {
    if (std::exchange(phase_, phase) != phase) spooled_.write_phase(phase);
  }
  void run_started(const RunRecord& /*run*/, const Budget& /*budget*/) override {}
  void job_line(const std::string& /*job*/, const std::string& /*line*/) override {}
  void job_rests(const std::string& /*job*/) override {}
  void cell_done(const CellRecord& /*cell*/) override {}
  void warning(const Diagnostic& /*diagnostic*/) override {}

 private:
  const SpoolFolder& spooled_;
  std::string phase_;
};

/// The key was worked out on another machine, and must be true of this one.
void check_node(const JobContext& context, const BatchOrder& order, Progress& progress) {
  const Manifest& manifest = order.spec.manifest;
  if (manifest.behaviour != behaviour::job || order.written_key != sha256(serialize(manifest))) {
    throw Error("wheelgrid was replaced by another version during the run", "start the run again");
  }
  const auto environment = parse_environment(context.blobs.read(manifest.environment));
  if (environment.system_tools.empty() ||
      probe_tools(context, manifest.recipe, environment, progress) == environment.system_tools)
    return;
  throw Error("the node's own Python, compiler or toolkit differs from the submitting machine's",
              "use the conda toolchain or an image, or submit from such a node",
              Fault::unavailable);
}

StepResult do_order(const BatchOrder& order, const SpoolFolder& spooled, const fs::path& cache,
                    Progress& log) {
  const Manifest& manifest = order.spec.manifest;
  const Blobs blobs(spooled.folder());
  const Providers providers;
  Engines engines(order.engine);
  const WorkFolder work(cache, order.attempt.run + '-' + random_hex(6), engines);
  const JobContext context{blobs,
                           engines,
                           providers,
                           work.cache(),
                           work.path(),
                           order.attempt.run,
                           host_variable("WHEELGRID_CCACHE_REMOTE"),
                           order.remotes_are_read_only};
  check_node(context, order, log);
  LocalExecutor executor(context,
                         {.threads = order.spec.threads,
                          .memory = order.spec.memory,
                          .gpus = manifest.gpu.count > 0 ? find_gpus() : std::vector<Gpu>()});
  executor.require({.step = manifest.step, .gpu = manifest.gpu});
  JobSpec spec = order.spec;
  spec.manifest.gpu.chosen = executor.choose_card(manifest.gpu);
  return executor.run(order.attempt, spec, log);
}

}  // namespace

void work_on_order(const fs::path& folder, const fs::path& cache, const std::stop_token& stop) {
  const auto found = SpoolFolder::find(folder);
  if (!found) throw Error(folder.string() + " holds no job for this node");
  const SpoolFolder& spooled = *found;
  BatchOrder order = spooled.order();
  const std::stop_source end;
  const std::stop_callback forward(stop, [&] { end.request_stop(); });
  // A node that has lost its slurmd hears of no cancellation.
  const std::jthread watcher([&](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    for (std::error_code error; !done.stop_requested();) {
      if (!fs::exists(spooled.lock_file(), error) && !error) end.request_stop();
      never.wait_for(lock, done, std::chrono::seconds(2), [] { return false; });
    }
  });

  PhaseWriter observer(spooled);
  JobLog log(order.attempt.name, spooled.log_file(), secrets_of(order.spec.manifest.recipe),
             observer, end.get_token());
  log.note("on node " + host_variable("SLURMD_NODENAME"));
  const auto start = std::chrono::steady_clock::now();
  StepResult result;
  const auto fault = outcome_or_error([&] {
    result = do_order(order, spooled, cache, log);
    return std::nullopt;
  });
  // Slurm signals the job's children too, so their failure may be seen before the signal.
  if (!succeeded(result.outcome.status))
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  if (!succeeded(result.outcome.status) && end.stop_requested()) throw Cancelled();
  log.rest();
  if (fault) result.outcome = *fault;
  result.outcome.message = log.mask(result.outcome.message);
  order.attempt.seconds = seconds_since(start);
  spooled.write_result(order.attempt, result);
}

}  // namespace wheelgrid
