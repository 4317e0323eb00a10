#include "job/engine/emulation.hpp"
#include "job/engine/engine.hpp"
#include "job/engine/gpu_access.hpp"
#include "job/engine/supervisor.hpp"

namespace wheelgrid {
namespace {

class HostEngine : public Engine {
 public:
  [[nodiscard]] std::string name() const override { return "host"; }
  [[nodiscard]] std::string problem() const override { return {}; }

  ContainerResult run(const ContainerJob& job, const Sink& output,
                      const std::stop_token& stop) override {
    Command shell{.env = job.env, .folder = job.mounts.at(0).source};
    shell.env->merge(host_gpu_variables(job.gpus));
    if (job.emulated) shell.argv = emulation_prefix(*job.emulated);
    shell.argv.emplace_back("/bin/sh");
    return run_supervised(name(), shell, job, output, stop);
  }
};

}  // namespace

std::unique_ptr<Engine> make_host_engine() { return std::make_unique<HostEngine>(); }

}  // namespace wheelgrid
