#include <fmt/core.h>

#include <condition_variable>
#include <thread>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "environment/scripts.hpp"
#include "resolve/toolchain.hpp"
#include "run/job_log.hpp"
#include "run/local_runner.hpp"
#include "run/work_folder.hpp"
#include "slurm/parcel.hpp"
#include "slurm/slurm.hpp"

namespace wheelgrid {
namespace {

/// The submitter reads all else from the log.
class PhaseWriter : public Observer {
 public:
  explicit PhaseWriter(const Parcel& parcel) : parcel_(parcel) {}

  void job_phase(const std::string& /*job*/, const std::string& phase) override {
    if (std::exchange(phase_, phase) != phase) parcel_.write_phase(phase);
  }
  void run_started(const RunRecord& /*run*/, const Budget& /*budget*/) override {}
  void job_line(const std::string& /*job*/, const std::string& /*line*/) override {}
  void job_rests(const std::string& /*job*/) override {}
  void cell_done(const CellRecord& /*cell*/) override {}
  void warning(const Diagnostic& /*diagnostic*/) override {}

 private:
  const Parcel& parcel_;
  std::string phase_;
};

/// The key was worked out on another machine, and must be true of this one.
void check_node(Site& site, const Manifest& manifest, Progress& progress) {
  if (manifest.driver != driver_digest()) {
    throw Error("wheelgrid was replaced by another version during the run", "start the run again");
  }
  const auto environment =
      deserialize<EnvironmentLock>(site.store.blobs().read(manifest.environment));
  if (environment.system_tools.empty() ||
      probe_tools(site, manifest.recipe, environment, progress) == environment.system_tools)
    return;
  throw Error("the node's own Python, compiler or toolkit differs from the submitting machine's",
              "use the conda toolchain or an image, or submit from such a node",
              Fault::unavailable);
}

StepResult do_order(const Order& order, const Parcel& parcel, const fs::path& cache,
                    Progress& log) {
  const Manifest& manifest = order.request.manifest;
  Store store(parcel.folder(), Store::Access::blobs_only);
  Engines engines(order.engine);
  const WorkFolder work(cache, order.attempt.run + '-' + random_hex(6), engines);
  Site site{store,
            engines,
            work.cache(),
            work.path(),
            order.attempt.run,
            host_variable("WHEELGRID_CCACHE_REMOTE"),
            order.remotes_are_read_only};
  check_node(site, manifest, log);
  LocalRunner runner(site, {.threads = order.request.threads,
                            .memory = order.request.bounds.memory,
                            .gpus = manifest.gpu.count > 0 ? find_gpus() : std::vector<Gpu>()});
  runner.require({.step = manifest.step, .gpu = manifest.gpu});
  return runner.run(order.attempt, order.request, log);
}

}  // namespace

void work_on_parcel(const fs::path& folder, const fs::path& cache, const std::stop_token& stop) {
  const auto found = Parcel::find(folder);
  if (!found) throw Error(folder.string() + " holds no job for this node");
  const Parcel& parcel = *found;
  Order order = parcel.order();
  const std::stop_source end;
  const std::stop_callback forward(stop, [&] { end.request_stop(); });
  // A node that has lost its slurmd hears of no cancellation.
  const std::jthread watcher([&](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    for (std::error_code error; !done.stop_requested();) {
      if (!fs::exists(parcel.lock_file(), error) && !error) end.request_stop();
      never.wait_for(lock, done, std::chrono::seconds(2), [] { return false; });
    }
  });

  PhaseWriter observer(parcel);
  JobLog log(order.attempt.name, parcel.log_file(), secrets_of(order.request.manifest.recipe),
             observer, end.get_token());
  log.note("on node " + host_variable("SLURMD_NODENAME"));
  const auto start = std::chrono::steady_clock::now();
  StepResult result;
  const auto fault = outcome_or_error([&] {
    result = do_order(order, parcel, cache, log);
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
  parcel.write_result(order.attempt, result);
}

}  // namespace wheelgrid
