#include "job/toolchain/toolchain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "job/toolchain/layers.hpp"

namespace wheelgrid {
namespace {

struct Role {
  const char* role;
  const Provider& provider;
};

/// In the order in which they are locked.
std::vector<Role> pieces_of(const LockRequest& request) {
  const Recipe& recipe = request.recipe;
  if (recipe.target.os != "linux") {
    throw Error(fmt::format("this needs a {} machine", recipe.target.os),
                "leave these cells out with --only os=linux", Fault::unavailable);
  }
  const Toolchain& from = recipe.toolchain;
  const bool uses_system =
      contains(Strings{from.python, from.compiler, from.accel}, Toolchain::system);
  const bool has_bare_root = recipe.image.empty() && !uses_system && !request.engines.is_host();

  std::vector<Role> pieces;
  const auto add = [&](const char* role, std::string name) {
    if (name == Toolchain::none) return;
    if (name == Toolchain::system) name = recipe.image.empty() ? "host" : "image";
    pieces.push_back({role, request.providers.named(name)});
    pieces.back().provider.require_support(role, recipe);
  };
  add(role::root, has_bare_root ? Toolchain::usual : Toolchain::system);
  add(role::python, from.python);
  add(role::compiler, from.compiler);
  add(role::toolkit, from.accel);
  // The usual provider solves them together with its own toolkit.
  if (from.accel != Toolchain::usual) add(role::packages, Toolchain::usual);
  return pieces;
}

/// Null for a bare root, which is a layer.
const Provider* root_provider(const EnvironmentLock& environment, const Providers& providers) {
  if (environment.root == Root::bare) return nullptr;
  return &providers.named(environment.root == Root::image ? "image" : "host");
}

}  // namespace

EnvironmentLock lock_environment(const LockRequest& request) {
  const std::vector<Role> pieces = pieces_of(request);
  // Before anything is fetched for a machine that cannot run it.
  if (request.recipe.image.empty() &&
      &pieces[0].provider == &request.providers.named(Toolchain::usual))
    request.engines.for_root(Root::bare);
  EnvironmentLock environment;
  for (const Role& piece : pieces) piece.provider.lock(piece.role, request, environment);
  return environment;
}

EnvironmentLock lock_build_environment(const LockRequest& request) {
  EnvironmentLock environment = lock_environment(request);
  if (environment.root == Root::image)
    request.providers.named("image").lock(role::build_tools, request, environment);
  return environment;
}

void check_environment(const LockRequest& request) {
  for (const Role& piece : pieces_of(request)) piece.provider.require_means(piece.role, request);
}

LayerLock lock_helper(const std::string& role, Arch machine, const LockRequest& request) {
  EnvironmentLock environment{.machine = machine};
  request.providers.named(Toolchain::usual).lock(role, request, environment);
  return environment.layers.at(role);
}

void install_environment(const Providers& providers, const Installation& job) {
  const EnvironmentLock& environment = job.environment;
  if (environment.root != Root::image) job.engine = &job.engines.for_root(environment.root);
  if (const Provider* root = root_provider(environment, providers)) root->install(role::root, job);
  for (const auto& [role, layer] : environment.layers)
    providers.named(layer.provider).install(role, job);
}

std::vector<Component> describe_environment(const EnvironmentLock& environment,
                                            const Providers& providers) {
  std::vector<Component> all;
  if (const Provider* root = root_provider(environment, providers))
    all = root->describe(role::root, environment);
  for (const auto& [role, layer] : environment.layers) {
    const std::vector<Component> more =
        providers.has(layer.provider) ? providers.named(layer.provider).describe(role, environment)
                                      : describe_packages(role, layer, "generic");
    all.insert(all.end(), more.begin(), more.end());
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Component& a, const Component& b) { return a.kind < b.kind; });
  return all;
}

Error not_cross_compiled(Arch arch) {
  return Error(
      fmt::format("this toolchain is not cross-compiled for {}", name(arch)),
      fmt::format("{0}name an {1} image in build.image, or build on an {1} machine",
                  arch == Arch::aarch64 ? "set build.toolchain = \"managed\", " : "", name(arch)),
      Fault::unavailable);
}

}  // namespace wheelgrid
