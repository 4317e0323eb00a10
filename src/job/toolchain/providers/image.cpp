// A container image, as the root and with the tools that it has.
#include <fmt/core.h>

#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/error.hpp"
#include "job/engine/image_name.hpp"
#include "job/toolchain/probe.hpp"
#include "model/format/locks.hpp"

namespace wheelgrid {
namespace {

ImageLock choose_image(const LockRequest& request, const std::optional<ImageLock>& locked,
                       bool refresh) {
  const std::string& reference = request.recipe.image;
  const std::stop_token stop = request.progress.stop();
  ImageEngine& engine = request.engines.for_image(reference, request.recipe.target.arch, stop);
  const auto local = engine.find_image(reference, request.recipe.target.arch, stop);
  if (locked && !refresh) {
    if (local && local->id == locked->id) return *locked;
    if (!locked->digest.empty() ||
        engine.find_image(locked->id, request.recipe.target.arch, stop)) {
      if (local) {
        request.progress.warn(fmt::format("{} now names {}, but is locked to {}", reference,
                                          local->id.substr(0, 19), locked->id.substr(0, 19)),
                              "--refresh takes the new image");
      }
      return *locked;
    }
  }
  if (locked && local && !refresh) {
    request.progress.warn(fmt::format("{} was locked to {}, which is gone; it is now {}", reference,
                                      locked->id.substr(0, 19), local->id.substr(0, 19)),
                          "only an image from a registry can be fetched again");
  }
  if (local && (!refresh || local->digest.empty())) return *local;
  return engine.pull(reference, request.recipe.target.arch, request.progress);
}

ImageLock lock_image(const LockRequest& request) {
  const std::string wanted =
      fmt::format("image\n{}\n{}", name(request.recipe.target.arch), request.recipe.image);
  return parse_image_lock(request.locks.once(wanted, [&] {
    const auto recorded = request.locks.find(wanted);
    std::string chosen = serialize(
        choose_image(request, recorded ? std::optional(parse_image_lock(*recorded)) : std::nullopt,
                     request.locks.wants_anew(wanted)));
    if (chosen != recorded) request.locks.record(wanted, chosen);
    return chosen;
  }));
}

/// They come last on PATH, so that the image's own win. A build may well need none of them, and so
/// goes on where they cannot be had.
void lock_build_tools(const LockRequest& request, EnvironmentLock& environment) {
  const std::string tools = probe_root(request, environment);
  if (probed_version(tools, "lacks").empty() || probed_version(tools, "libc") != "glibc") return;
  const Provider& conda = request.providers.named(Toolchain::usual);
  const std::string refusal = request.locks.get("build tools\n" + name(environment.machine), [&] {
    try {
      conda.lock(role::build_tools, request, environment);
      return std::string();
    } catch (const Error& error) {
      if (error.fault() != Fault::unavailable) throw;
      return std::string(error.what());
    }
  });
  if (refusal.empty()) {
    conda.lock(role::build_tools, request, environment);
  } else {
    request.progress.note(fmt::format("the image lacks {}, and {}; --refresh looks again",
                                      probed_version(tools, "lacks"), refusal));
  }
}

class ImageProvider : public Provider {
 public:
  void require_means(const std::string& role, const LockRequest& request) const override {
    if (role != role::root) return;
    const Arch arch = request.recipe.target.arch;
    const Engine& engine = request.engines.for_image(request.recipe.image, arch, {});
    if (arch != host_arch()) engine.require_emulation(arch);
  }

  // A compiler or a toolkit is checked only in the job, since a hook may install it.
  void lock(const std::string& role, const LockRequest& request,
            EnvironmentLock& environment) const override {
    if (role == role::root)
      environment = {
          .root = Root::image, .machine = request.recipe.target.arch, .image = lock_image(request)};
    if (role == role::python && probed_version(probe_root(request, environment), "python").empty())
      request.providers.named(Toolchain::usual).lock(role, request, environment);
    if (role == role::build_tools) lock_build_tools(request, environment);
  }

  void install(const std::string& /*role*/, const Installation& job) const override {
    const ImageLock& image = job.environment.image.value();
    const Arch machine = job.environment.machine;
    ImageEngine& engine = job.engines.for_image(image.id, machine, job.progress.stop());
    job.engine = &engine;
    job.container.image = image.id;
    job.container.engine_arguments = job.recipe.container_args;
    if (engine.find_image(image.id, machine, job.progress.stop())) return;
    if (image.digest.empty()) {
      throw Error(fmt::format("the image that {} was locked to is gone", job.recipe.image),
                  "--refresh locks the one that has the name now");
    }
    job.container.image = engine.pull(full_image_name(image.digest), machine, job.progress).id;
  }

  [[nodiscard]] std::vector<Component> describe(const std::string& role,
                                                const EnvironmentLock& environment) const override {
    const ImageLock& image = environment.image.value();
    return {{Component::Kind::image, role, image.digest, image.id,
             split(image.digest.empty() ? image.id : image.digest, ':').back()}};
  }
};

}  // namespace

std::shared_ptr<const Provider> make_image_provider() { return std::make_shared<ImageProvider>(); }

}  // namespace wheelgrid
