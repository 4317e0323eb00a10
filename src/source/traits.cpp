#include "source/traits.hpp"

#include <cctype>

#include "source/pyproject.hpp"
#include "util/toml.hpp"

namespace wheelgrid {
namespace {

bool says(const std::string& text, std::string_view phrase) {
  return text.find(phrase) != std::string::npos;
}

std::size_t depth_of(const std::string& path) { return split(path, '/').size(); }

bool is_peripheral(const std::string& path) {
  const Strings names = tokens(
      "test tests testing doc docs example examples benchmark benchmarks tools scripts "
      "third_party external external_libs vendor vendored subprojects site-packages node_modules");
  const Strings folders = split(lower(path), '/');
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return contains(names, folder); });
}

/// The folder of the shallowest file with one of these names; empty if there is none.
std::string shallowest(const Strings& paths, const Strings& names) {
  std::string best;
  for (const std::string& path : paths) {
    if (contains(names, fs::path(path).filename().string()) &&
        (best.empty() || depth_of(path) < depth_of(best)))
      best = path;
  }
  return best.empty() || contains(best, '/') ? fs::path(best).parent_path().string() : ".";
}

/// From pyproject.toml, or else from the metadata of an sdist.
std::string project_field(const Value& pyproject, const std::string& metadata,
                          const std::string& key) {
  const Value* project = pyproject.find("project");
  if (const Value* value = project != nullptr ? project->find(key) : nullptr) return value->text;
  for (const std::string& line : tokens(metadata, "\n")) {
    if (lower(line).starts_with(key + ':')) return trim(line.substr(key.size() + 1));
  }
  return {};
}

std::string module_of(const Strings& paths, const std::string& project) {
  std::string named = replace_all(requirement_name(project), "-", "_");
  for (const fs::path path : paths) {
    if (path.filename() == "__init__.py" &&
        lower(path.parent_path().filename().string()) == named && !named.empty())
      return path.parent_path().filename();
  }
  const std::string folder = fs::path(shallowest(paths, {"__init__.py"})).filename();
  if (!folder.empty() && folder != "." && folder != "src") named = folder;
  const bool is_name = std::all_of(
      named.begin(), named.end(), [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return is_name ? named : "";
}

std::string cuda_option_in(const std::string& cmake) {
  const Strings words = tokens(cmake, " \t\r\n()");
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string& option = words[at + 1];
    if (lower(words[at]) != "option") continue;
    for (const char* ending : {"USE_CUDA", "WITH_CUDA", "ENABLE_CUDA", "BUILD_CUDA"}) {
      if (option.ends_with(ending)) return option;
    }
  }
  return {};
}

}  // namespace

ProjectTraits detect_traits(const Snapshot& snapshot) {
  Strings paths;
  for (const auto& file : files_in(snapshot.listing())) {
    if (!is_peripheral(file.first)) paths.push_back(file.first);
  }
  ProjectTraits traits{.package = shallowest(paths, {"pyproject.toml", "setup.py"})};
  if (traits.package.empty()) {
    throw Error("there is no pyproject.toml or setup.py here",
                "run this in a Python project, or name its folder or sdist", Fault::usage);
  }
  const auto read = [&](const char* name) {
    return snapshot.read(fs::path(traits.package) / name);
  };
  const std::string text = read("pyproject.toml");
  const BuildSystem system = read_build_system("pyproject.toml", text);
  const Value pyproject =
      parse_toml(std::make_shared<SourceText>(SourceText{"pyproject.toml", text}));
  traits.module = module_of(paths, project_field(pyproject, read("PKG-INFO"), "name"));
  traits.requires_python = project_field(pyproject, read("PKG-INFO"), "requires-python");

  const Strings compiled = tokens(".c .cc .cpp .cxx .cu .hip .pyx .rs .f90");
  for (const fs::path path : paths) {
    traits.compiles = traits.compiles || contains(compiled, path.extension().string());
    traits.has_cuda = traits.has_cuda || path.extension() == ".cu";
    traits.has_hip = traits.has_hip || path.extension() == ".hip";
  }
  const std::string setup = read("setup.py");
  const std::string cmake = read("CMakeLists.txt");
  traits.follows_force_cuda = says(setup, "FORCE_CUDA");
  if (const std::string option = cuda_option_in(cmake);
      !option.empty() && says(system.backend, "scikit_build_core"))
    traits.cuda_switch = "cmake.define." + option;
  traits.declares_torch =
      std::any_of(system.requirements.begin(), system.requirements.end(),
                  [](const std::string& spec) { return requirement_name(spec) == "torch"; });
  traits.builds_on_torch =
      traits.declares_torch || says(setup, "cpp_extension") || says(cmake, "find_package(Torch");
  return traits;
}

}  // namespace wheelgrid
