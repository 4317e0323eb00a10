// This machine's own /usr, as the root and with the tools that it has.
#include <fmt/core.h>

#include <memory>
#include <vector>

#include "base/error.hpp"
#include "job/toolchain/probe.hpp"
#include "job/toolchain/toolchain.hpp"

namespace wheelgrid {
namespace {

class HostProvider : public Provider {
 public:
  void require_support(const std::string& role, const Recipe& recipe) const override {
    if (role != role::root && recipe.target.arch != host_arch())
      throw not_cross_compiled(recipe.target.arch);
  }

  void require_means(const std::string& role, const LockRequest& request) const override {
    EnvironmentLock environment;
    lock(role::root, request, environment);
    if (role != role::root) lock(role, request, environment);
    const Arch arch = request.recipe.target.arch;
    if (arch != host_arch()) request.engines.for_root(environment.root).require_emulation(arch);
  }

  void lock(const std::string& role, const LockRequest& request,
            EnvironmentLock& environment) const override {
    const Target& target = request.recipe.target;
    const auto require = [&](const std::string& tool, const std::string& version,
                             const std::string& what) {
      if (probed_version(environment.system_tools, tool) == version) return;
      throw Error(
          "this machine has no " + what,
          fmt::format("install it, name an image, or set build.toolchain.{} = \"conda\"", tool),
          Fault::unavailable);
    };
    if (role == role::root) {
      environment = {.root = request.engines.is_host() ? Root::host : Root::system,
                     .machine = host_arch()};
      request.engines.for_root(environment.root);
      environment.system_tools = probe_root(request, environment);
    } else if (role == role::python) {
      require("python", target.python.name(),
              fmt::format("Python {} with headers", target.python.name()));
    } else if (role == role::compiler) {
      require("compiler", target.compiler.family_name(),
              target.compiler.name() + " that suits the cell");
    } else {
      require("accel", target.accel.series(), target.accel.name());
    }
  }

  void install(const std::string& role, const Installation& job) const override {
    if (role != role::uv) return;
    const auto program = find_program("uv");
    if (!program) {
      throw Error("uv, which installs requirements, is not installed",
                  "install uv, or micromamba, which fetches it", Fault::unavailable);
    }
    job.tools.uv = job.mount(fs::canonical(*program), role);
  }

  [[nodiscard]] std::vector<Component> describe(const std::string& role,
                                                const EnvironmentLock& environment) const override {
    std::vector<Component> components;
    for (const std::string& line : tokens(environment.system_tools, "\n")) {
      const std::string tool = line.substr(0, line.find(' '));
      components.push_back({Component::Kind::tool, role, tool, trim(line.substr(tool.size())), "",
                            "urn:wheelgrid:system:" + tool, true});
    }
    return components;
  }
};

}  // namespace

std::shared_ptr<const Provider> make_host_provider() { return std::make_shared<HostProvider>(); }

}  // namespace wheelgrid
