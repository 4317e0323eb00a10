#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/cell.hpp"
#include "model/recipe.hpp"

namespace wheelgrid {

enum class Step { build, finish, test };
std::string name(Step step);
Step parse_step(const std::string& text);

/// A file in the store, under the name that a job gave it.
struct StoredFile {
  std::string name;
  std::string sha256;
  std::uint64_t size = 0;
};

/// Outputs that one step leaves for the next, or for the record. They are never artifacts.
inline bool is_internal(const std::string& name) { return name.starts_with(".wheelgrid/"); }
constexpr const char* torch_record = ".wheelgrid/torch";
constexpr const char* audit_record = ".wheelgrid/audit.json";
/// Where among its inputs a test finds the files of its cell.
constexpr const char* own_files = ".files";

struct CondaPackage {
  std::string name;
  std::string version;
  std::string url;
  std::string sha256;
};

/// The exact packages of one conda prefix.
struct CondaLock {
  Arch arch = Arch::x86_64;
  std::vector<CondaPackage> packages;
};

struct ImageLock {
  std::string id;      // The digest of its configuration, by which it is run.
  std::string digest;  // "name@sha256:..." in its registry; empty for a local image.
};

/// The root filesystem under a job.
enum class Root {
  bare,    // Only the conda layers.
  system,  // The host's /usr, read-only.
  image,
  host,  // No container.
};

/// Exactly which tools a job runs with.
struct EnvironmentLock {
  Root root = Root::bare;
  Arch machine = Arch::x86_64;  // Of the root's own programs.
  std::optional<ImageLock> image;
  std::map<std::string, CondaLock> layers;  // By role: base, python, compiler, sdk, repair.
  std::string system_tools;  // What the host's own tools say of themselves, where they are used.
};

/// What one cell of a part promised, and gave.
struct PartOutput {
  std::string name;
  Accel accel;
  Strings gpu_archs;
  std::map<std::string, std::string> files;  // Digests by name.
};

/// All that a job sees. Its serialised form holds no host path, and hashes to the job's key.
/// Digests name blobs in the store.
struct Manifest {
  Step step = Step::build;
  std::string driver;  // Identifies wheelgrid's own code for the step.
  Recipe recipe;
  std::string source;  // The listing of the snapshot.
  std::string environment;
  std::string requirements;
  Strings backend_requirements;               // What the backend asked for, once known.
  std::map<std::string, std::string> inputs;  // Digests, by the name that the job sees.

  GpuNeed gpu;  // Of a test.

  // The finish step has these, `inputs`, and the target and GPU list of `recipe`.
  Finishing finishing;
  std::vector<PartOutput> parts;
  std::string build;  // The key of the build, whose environment a repair uses.
};

// Canonical JSON: equal values give equal bytes.
std::string serialize(const Recipe& recipe);
std::string serialize(const Finishing& finishing);
std::string serialize(const Manifest& manifest);
std::string serialize(const CondaLock& lock);
std::string serialize(const ImageLock& lock);
std::string serialize(const EnvironmentLock& lock);
/// A JSON object in the order of the axes.
std::string serialize(const Axes& axes);

/// The listing and locks that a serialised manifest of any version names.
Strings blobs_named_in(const std::string& manifest);

/// The settings in a manifest, under the names that the matrix file has for them.
std::map<std::string, std::string> settings_in(const Manifest& manifest);

/// Defined for Manifest and the three locks. Throws Error on a format that it does not know.
template <typename T>
T deserialize(const std::string& text);

}  // namespace wheelgrid
