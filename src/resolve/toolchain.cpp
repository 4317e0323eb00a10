#include "resolve/toolchain.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

#include "environment/conda.hpp"
#include "environment/scripts.hpp"
#include "environment/workspace.hpp"
#include "resolve/packages.hpp"

namespace wheelgrid {
namespace {

Error unavailable(std::string message, std::string hint) {
  return Error(std::move(message), std::move(hint), Fault::unavailable);
}

class EnvironmentLocker {
 public:
  EnvironmentLocker(Site& site, LockBook& locks, const Recipe& recipe, Progress& progress)
      : site_(site), locks_(locks), recipe_(recipe), target_(recipe.target), progress_(progress) {}

  EnvironmentLock lock() {
    const Toolchain& from = recipe_.toolchain;
    refuse_what_cannot_be();
    bool conda_python = from.python == Origin::conda;
    if (!recipe_.image.empty()) {
      lock_ = {.root = Root::image, .machine = target_.arch, .image = lock_image()};
      conda_python = conda_python || found_version(probe(), "python").empty();
    } else {
      lock_root();
    }
    if (lock_.root == Root::bare) add("base", base_packages(lock_.machine), lock_.machine);
    if (conda_python) add("python", python_packages(target_.python), target_.arch);
    // An emulated Python runs on the cross compiler's sysroot.
    if (from.compiler == Origin::conda || target_.arch != lock_.machine) {
      add("compiler", compiler_packages(recipe_), lock_.machine);
    }
    add("sdk", sdk_packages(recipe_), target_.arch);
    return lock_;
  }

  void check() {
    refuse_what_cannot_be();
    const bool has_image = !recipe_.image.empty();
    const Engine& engine =
        has_image ? site_.engines.for_image(recipe_.image, target_.arch, {}) : lock_root();
    if (target_.arch != host_arch()) engine.require_emulation(target_.arch);
    const Toolchain& from = recipe_.toolchain;
    if (from.python == Origin::conda || from.compiler == Origin::conda ||
        !sdk_packages(recipe_).empty())
      Conda::require();
  }

 private:
  [[nodiscard]] bool uses_system() const {
    const Toolchain& from = recipe_.toolchain;
    return from.python == Origin::system || from.compiler == Origin::system ||
           from.accel == Origin::system;
  }

  /// For a job with no image.
  Engine& lock_root() {
    lock_.machine = host_arch();
    if (uses_system()) lock_.root = Root::system;
    if (site_.engines.is_host()) lock_.root = Root::host;
    Engine& engine = site_.engines.for_root(lock_.root);
    if (lock_.root != Root::bare) lock_system_tools();
    return engine;
  }

  void refuse_what_cannot_be() const {
    if (target_.os != "linux") {
      throw unavailable(fmt::format("this needs a {} machine", target_.os),
                        "leave these cells out with --only os=linux");
    }
    if (target_.accel.kind == Accel::Kind::rocm && recipe_.toolchain.accel == Origin::conda) {
      throw unavailable("conda-forge has no whole ROCm toolkit",
                        "name a ROCm image in build.image, and leave build.toolchain.accel unset");
    }
    if (recipe_.image.empty() && target_.arch != host_arch() &&
        (uses_system() || target_.accel.has_toolkit())) {
      throw unavailable(
          fmt::format("only CPU cells with the conda toolchain are cross-compiled for {}",
                      name(target_.arch)),
          fmt::format("name an {0} image in build.image, or build on an {0} machine",
                      name(target_.arch)));
    }
  }

  void add(const std::string& role, const Strings& specs, Arch arch) {
    if (!specs.empty()) lock_.layers[role] = lock_layer(site_, locks_, specs, arch, progress_);
  }

  ImageLock lock_image() {
    const std::string request = fmt::format("image\n{}\n{}", name(target_.arch), recipe_.image);
    return deserialize<ImageLock>(locks_.once(request, [&] {
      const auto recorded = locks_.find(request);
      std::string chosen = serialize(
          choose_image(recorded ? std::optional(deserialize<ImageLock>(*recorded)) : std::nullopt,
                       locks_.wants_anew(request)));
      if (chosen != recorded) locks_.record(request, chosen);
      return chosen;
    }));
  }

  ImageLock choose_image(const std::optional<ImageLock>& locked, bool refresh) {
    const std::string& reference = recipe_.image;
    const std::stop_token stop = progress_.stop();
    ImageEngine& engine = site_.engines.for_image(reference, target_.arch, stop);
    const auto local = engine.find_image(reference, target_.arch, stop);
    if (locked && !refresh) {
      if (local && local->id == locked->id) return *locked;
      if (!locked->digest.empty() || engine.find_image(locked->id, target_.arch, stop)) {
        if (local) {
          progress_.warn(fmt::format("{} now names {}, but is locked to {}", reference,
                                     local->id.substr(0, 19), locked->id.substr(0, 19)),
                         "--refresh takes the new image");
        }
        return *locked;
      }
    }
    if (locked && local && !refresh) {
      progress_.warn(fmt::format("{} was locked to {}, which is gone; it is now {}", reference,
                                 locked->id.substr(0, 19), local->id.substr(0, 19)),
                     "only an image from a registry can be fetched again");
    }
    if (local && (!refresh || local->digest.empty())) return *local;
    return engine.pull(reference, target_.arch, progress_);
  }

  /// An image never changes, so its answer is kept. The host is asked again in every run.
  std::string probe() {
    const std::string request = fmt::format(
        "probe\n{}\n{}\n{} {} {} {} {}", driver_digest(), serialize(lock_), target_.python.name(),
        target_.compiler.name(), target_.accel.name(), recipe_.max_gcc, recipe_.max_clang);
    const auto ask = [&] { return probe_tools(site_, recipe_, lock_, progress_); };
    return lock_.image ? locks_.get(request, ask) : locks_.once(request, ask);
  }

  static std::string found_version(const std::string& tools, const std::string& role) {
    for (const std::string& line : tokens(tools, "\n")) {
      if (const Strings words = tokens(line); words.size() > 1 && words[0] == role) return words[1];
    }
    return {};
  }

  void lock_system_tools() {
    lock_.system_tools = probe();
    const auto require = [&](Origin origin, const std::string& role, const std::string& version,
                             const std::string& what) {
      if (origin != Origin::system || found_version(lock_.system_tools, role) == version) return;
      throw unavailable(
          "this machine has no " + what,
          fmt::format("install it, name an image, or set build.toolchain.{} = \"conda\"", role));
    };
    const Toolchain& from = recipe_.toolchain;
    require(from.python, "python", target_.python.name(),
            fmt::format("Python {} with headers", target_.python.name()));
    require(from.compiler, "compiler", target_.compiler.family_name(),
            target_.compiler.name() + " that suits the cell");
    require(from.accel, "accel", target_.accel.series(), target_.accel.name());
  }

  Site& site_;
  LockBook& locks_;
  const Recipe& recipe_;
  const Target& target_;
  Progress& progress_;
  EnvironmentLock lock_;
};

}  // namespace

std::string probe_tools(Site& site, const Recipe& recipe, EnvironmentLock root,
                        Progress& progress) {
  root.layers.clear();
  Workspace workspace(site, recipe, root, progress);
  progress.phase("resolve");
  if (workspace.run("probe.sh").ok()) return workspace.read_state("tools");
  throw Error("cannot look for the cell's tools", "the job needs /bin/sh, sed and tr");
}

void check_environment(Site& site, LockBook& locks, const Recipe& recipe, Progress& progress) {
  EnvironmentLocker(site, locks, recipe, progress).check();
}

EnvironmentLock lock_environment(Site& site, LockBook& locks, const Recipe& recipe,
                                 Progress& progress) {
  return EnvironmentLocker(site, locks, recipe, progress).lock();
}

CondaLock lock_layer(Site& site, LockBook& locks, const Strings& specs, Arch arch,
                     Progress& progress) {
  return deserialize<CondaLock>(
      locks.get(fmt::format("conda\n{}\n{}", name(arch), join(specs, "\n")),
                [&] { return serialize(Conda(site.cache, progress).solve(specs, arch)); }));
}

}  // namespace wheelgrid
