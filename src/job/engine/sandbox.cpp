#include <unistd.h>

#include "job/engine/emulation.hpp"
#include "job/engine/engine.hpp"
#include "job/engine/gpu_access.hpp"
#include "job/engine/supervisor.hpp"

namespace wheelgrid {
namespace {

Strings isolation() {
  // One user id for every caller, root included, so that a job behaves alike for all.
  return tokens(
      "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --uid 1000 --gid 1000 --cap-drop "
      "ALL "
      "--hostname wheelgrid --die-with-parent");
}

/// The host's programs and libraries, without its homes, sockets and settings.
Strings system_root() {
  Strings arguments;
  for (const fs::path path : {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/opt/rocm",
                              "/etc/alternatives", "/etc/ld.so.cache"}) {
    if (!fs::exists(path)) continue;
    if (fs::is_symlink(path) && path.parent_path() == "/") {
      append(arguments, {"--symlink", fs::read_symlink(path), path});
    } else {
      append(arguments, {"--ro-bind", path, path});
    }
  }
  return arguments;
}

Strings gpu_arguments(const std::vector<Gpu>& gpus) {
  if (gpus.empty()) return {};
  const GpuAccess access = gpu_access(gpus);
  Strings arguments = {"--ro-bind-try", "/sys", "/sys"};
  for (const std::string& device : access.devices)
    append(arguments, {"--dev-bind", device, device});
  for (const Mount& mount : access.mounts)
    append(arguments, {"--ro-bind", mount.source, mount.target});
  for (const auto& [name, value] : access.env) append(arguments, {"--setenv", name, value});
  return arguments;
}

class SandboxEngine : public Engine {
 public:
  [[nodiscard]] std::string name() const override { return "sandbox"; }

  [[nodiscard]] std::string problem() const override {
    if (!find_program("bwrap")) return "bubblewrap is not installed";
    Command trial{.argv = {"bwrap"}};
    append(trial.argv, isolation());
    append(trial.argv, system_root());
    append(trial.argv, {"--unshare-net", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"});
    const ProcessResult result = run_process(trial);
    if (result.ok()) return {};
    return "bubblewrap needs unprivileged user namespaces, and says: " + trim(result.error);
  }

  [[nodiscard]] std::string hint() const override {
    if (!find_program("bwrap")) return "install bubblewrap";
    const auto is = [](const char* setting, const char* value) {
      const fs::path file = fs::path("/proc/sys") / setting;
      return ::access(file.c_str(), R_OK) == 0 && trim(read_file(file)) == value;
    };
    if (is("user/max_user_namespaces", "0"))
      return "user namespaces are blocked: run `sudo sysctl -w user.max_user_namespaces=15000`";
    if (is("kernel/unprivileged_userns_clone", "0"))
      return "user namespaces are blocked: run `sudo sysctl -w kernel.unprivileged_userns_clone=1`";
    if (is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
      // For this program alone. A profile for bubblewrap would open them to every program.
      const std::string profile = "abi <abi/4.0>, profile wheelgrid \"" + own_program().string() +
                                  "\" flags=(unconfined) { userns, }";
      return "AppArmor blocks user namespaces: run `echo " + shell_quote(profile) +
             " | sudo tee /etc/apparmor.d/wheelgrid && sudo apparmor_parser -r "
             "/etc/apparmor.d/wheelgrid`";
    }
    return "user namespaces are blocked, as they are inside many containers: start the container "
           "with `--security-opt "
           "seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
           "systempaths=unconfined`, or use podman or docker";
  }

  ContainerResult run(const ContainerJob& job, const Sink& output,
                      const std::stop_token& stop) override {
    Strings argv = job.emulated ? emulation_prefix(*job.emulated) : Strings();
    argv.push_back(find_program("bwrap").value_or("bwrap"));
    append(argv, isolation());
    if (!job.attached) argv.emplace_back("--new-session");
    if (job.root == Root::system) append(argv, system_root());
    for (const auto& [link, target] : job.links) append(argv, {"--symlink", target, link});
    append(argv, {"--proc", "/proc", "--dev", "/dev"});
    // Only the processor's layout, which thread pools and libraries read.
    append(argv, {"--ro-bind-try", "/sys/devices/system/cpu", "/sys/devices/system/cpu"});
    append(argv, gpu_arguments(job.gpus));
    if (job.network) {
      for (const char* file : {"/etc/resolv.conf", "/etc/hosts"}) {
        append(argv, {"--ro-bind-try", file, file});
      }
    } else {
      argv.emplace_back("--unshare-net");
    }
    for (const Mount& mount : job.mounts) {
      append(argv, {mount.writable ? "--bind" : "--ro-bind", mount.source, mount.target});
    }
    for (const auto& [name, value] : job.env) append(argv, {"--setenv", name, value});
    append(argv, {"--chdir", job.mounts.at(0).target, "--", "/bin/sh"});
    return run_supervised("bubblewrap", {.argv = argv, .folder = "/"}, job, output, stop);
  }
};

}  // namespace

std::unique_ptr<Engine> make_sandbox_engine() { return std::make_unique<SandboxEngine>(); }

}  // namespace wheelgrid
