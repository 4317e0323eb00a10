#include "app/first_matrix.hpp"

#include <fmt/core.h>

#include "config/setting.hpp"
#include "util/toml.hpp"
#include "wheel/metadata.hpp"

namespace wheelgrid {
namespace {

constexpr int oldest_python = 10;
constexpr int newest_python = 13;
// On the default index, this torch is the one for this CUDA.
constexpr const char* usual_cuda = "cu126";
constexpr const char* usual_torch = "torch==2.7.1";

Strings pythons_for(const std::string& requirement) {
  Strings usual;
  Strings others;
  for (int minor = 8; minor < 20; ++minor) {
    if (!allows_python(requirement, minor)) continue;
    (minor >= oldest_python && minor <= newest_python ? usual : others)
        .push_back(fmt::format("\"3.{}\"", minor));
  }
  if (usual.empty()) usual.push_back(others.empty() ? "\"3.12\"" : others[0]);
  return usual;
}

std::string matrix_table(const ProjectTraits& project) {
  const Strings pythons = pythons_for(project.requires_python);
  if (!project.compiles)
    return fmt::format(
        "[matrix]\npython = [{}]\n\n[build]\npython = {}  # Nothing compiles, so one wheel serves "
        "all.\n",
        join(pythons, ", "), pythons[0]);
  std::string text = fmt::format("[matrix]\npython = [{}]\n", join(pythons, ", "));
  if (project.has_cuda) {
    text += fmt::format(
        "accel = [{}\"{}\"]\n",
        project.follows_force_cuda || !project.cuda_switch.empty() ? "\"cpu\", " : "", usual_cuda);
  }
  if (project.has_hip) text += "# For its HIP code, add \"rocm6.1\" to accel.\n";
  if (!project.has_cuda && !project.builds_on_torch) text += "# arch = [\"x86_64\", \"aarch64\"]\n";
  return text + "# compiler = [\"gcc\", \"clang\"]\n";
}

}  // namespace

std::string first_matrix(const ProjectTraits& project, const std::string& source) {
  std::string text =
      "# `wheelgrid plan` lists these cells, and `wheelgrid build` builds and tests them.\n" +
      fmt::format("schema = {}\n\n", newest_schema);
  if (source != "." || project.package != ".") {
    text += "[project]\n";
    if (source != ".") text += "source = " + toml_quote(source) + '\n';
    if (project.package != ".") text += "package = " + toml_quote(project.package) + '\n';
    text += '\n';
  }
  text += matrix_table(project);
  const bool has_torch = project.compiles && project.builds_on_torch;
  if (has_torch) {
    text += fmt::format(
        "\n[build]\n# The wheel works only with the torch that built it, whose CUDA must be the "
        "cell's.\nrequires = [\"{}\", \"numpy\"]\n",
        usual_torch);
  }
  if (!project.module.empty()) {
    text += fmt::format(
        "\n[test]  # In a clean environment, with the wheel installed.\n{}command = \"python -c "
        "'import {}{}'\"\n",
        has_torch ? "requires = [\"torch\", \"numpy\"]\n" : "", has_torch ? "torch, " : "",
        project.module);
  }
  if (!project.has_cuda) return text;
  text +=
      "\n[[override]]\nwhen.accel = \"cu*\"\nbuild.gpu-archs = [\"8.0\", \"9.0+PTX\"]  # A wheel "
      "that lacks one of these is refused.\n";
  if (!project.cuda_switch.empty())
    text += fmt::format("build.config-settings.{} = \"ON\"\n", toml_quote(project.cuda_switch));
  if (!has_torch)
    text += "# build.packages = [\"libcublas-dev\"]  # CUDA's libraries, from conda-forge.\n";
  return text;
}

}  // namespace wheelgrid
