#include "job/engine/emulation.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "job/engine/engine.hpp"
#include "util/process.hpp"

namespace wheelgrid {
namespace {

Strings private_registration(Arch arch, const fs::path& qemu) {
  // Matches the ELF header of a 64-bit program for the machine. Flag F opens qemu at once, so that
  // it need not exist inside the sandbox.
  const std::string rule = fmt::format(
      R"(:wheelgrid:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x{}\x00:)"
      R"(\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff:{}:PF)",
      arch == Arch::aarch64 ? "b7" : "3e", qemu.string());
  const char* script =
      R"("$1" -t binfmt_misc none /proc/sys/fs/binfmt_misc &&)"
      R"( printf %s "$2" >/proc/sys/fs/binfmt_misc/register && shift 2 && exec "$@")";
  return {"unshare", "--user",  "--map-root-user",
          "--mount", "/bin/sh", "-c",
          script,    "sh",      find_program("mount").value_or("mount"),
          rule};
}

}  // namespace

bool host_emulates(Arch arch) {
  const fs::path entry = "/proc/sys/fs/binfmt_misc/qemu-" + name(arch);
  if (!fs::exists(entry)) return false;
  const Strings lines = split(read_file(entry), '\n');
  return lines[0] == "enabled" && std::any_of(lines.begin(), lines.end(), [](const auto& line) {
           return line.starts_with("flags:") && contains(line, 'F');
         });
}

void Engine::require_emulation(Arch arch) const { emulation_prefix(arch); }

Strings emulation_prefix(Arch arch) {
  if (host_emulates(arch)) return {};
  const std::string subject = fmt::format("{} programs cannot run here", name(arch));
  auto qemu = find_program(fmt::format("qemu-{}-static", name(arch)));
  if (!qemu) qemu = find_program("qemu-" + name(arch));
  if (!qemu) {
    throw Error(subject + ": qemu is not installed", "install qemu-user-static",
                Fault::unavailable);
  }
  Strings prefix = private_registration(arch, *qemu);
  Command trial{.argv = prefix};
  trial.argv.emplace_back("true");
  if (const ProcessResult result = run_process(trial); !result.ok()) {
    throw Error(fmt::format("{}: {}", subject, trim(result.error)),
                "use Linux 6.7 or later, or have root register qemu-user-static with binfmt_misc",
                Fault::unavailable);
  }
  return prefix;
}

}  // namespace wheelgrid
