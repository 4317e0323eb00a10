#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/text.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// Where packages come from.
namespace source {
constexpr const char* conda = "conda";
constexpr const char* pypi = "pypi";
constexpr const char* debian = "deb";
}  // namespace source

struct Package {
  std::string name;
  std::string version;
  std::string url;  // Debian's is a path in any mirror.
  std::string sha256;

  // Only a piece, of which some files are taken, has these. See model/toolkit_recipe.hpp.
  std::string source;
  Arch arch = Arch::x86_64;
  std::uint64_t size = 0;  // 0 where its index does not say.
  Strings layout;

  [[nodiscard]] bool is_piece() const { return !source.empty(); }
};

/// The exact packages of one folder of tools.
struct LayerLock {
  std::string provider;
  int revision = 0;  // Of the way in which that provider installs them.
  Arch arch = Arch::x86_64;
  std::vector<Package> packages;
};

/// What a layer is for. A job in a container sees it at /opt/wheelgrid/<role>.
namespace role {
constexpr const char* root = "base";
constexpr const char* python = "python";
constexpr const char* compiler = "compiler";
constexpr const char* toolkit = "sdk";
constexpr const char* packages = "packages";  // Those of `build.packages`.
constexpr const char* build_tools = "tools";  // Those that an image lacks.
constexpr const char* repair = "repair";
constexpr const char* uv = "uv";
constexpr const char* ccache = "ccache";
}  // namespace role

using Layers = std::map<std::string, LayerLock>;  // By role.

struct ImageLock {
  std::string id;      // The digest of its configuration, by which it is run.
  std::string digest;  // "name@sha256:..." in its registry; empty for a local image.
};

/// The root filesystem under a job.
enum class Root {
  bare,    // Only the layers.
  system,  // The host's /usr, read-only.
  image,
  host,  // No container.
};

/// Exactly which tools a job runs with.
struct EnvironmentLock {
  Root root = Root::bare;
  Arch machine = Arch::x86_64;  // Of the root's own programs.
  std::optional<ImageLock> image;
  Layers layers;
  std::string system_tools;  // What the host's own tools say of themselves, where they are used.
};

}  // namespace wheelgrid
