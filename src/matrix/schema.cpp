#include "matrix/schema.hpp"

#include <nlohmann/json.hpp>

#include "matrix/settings.hpp"

namespace wheelgrid {
namespace {

using Json = nlohmann::ordered_json;

struct Help {
  const char* shape;  // A name among the definitions.
  const char* text;
  const char* examples = "";
};

/// By a setting's name, or by its key alone where `build` and `test` both have it.
const std::map<std::string, Help>& help() {
  static const std::map<std::string, Help> all = {
      {"project.source", {"text", "A folder or an sdist, relative to this file"}},
      {"project.package", {"text", "The folder in the source that holds pyproject.toml"}},
      {"project.git", {"switch", "Whether jobs see a repository"}},
      {"vars", {"entries", "Values of your own, for ${{ vars.NAME }}"}},
      {"cell.name", {"text", "Names the cell and its output folder"}},
      {"cell.artifact", {"text", "A label for its artifacts"}},
      {"cell.optional", {"switch", "Its failure fails neither run nor release"}},
      {"image", {"text", "A container image"}},
      {"container-args", {"texts", "More arguments for the engine's run"}},
      {"toolchain",
       {"toolchain", "Where Python, the compiler and the toolkit come from", "conda system"}},
      {"packages", {"texts", "More conda-forge packages"}},
      {"requires", {"requirements", "More Python packages"}},
      {"index-url", {"text", "The package index for them"}},
      {"env", {"variables", "Environment variables"}},
      {"secrets", {"texts", "Names of the caller's variables to pass on, masked and in no key"}},
      {"before", {"texts", "A script that runs first"}},
      {"command", {"texts", "The script that does the work"}},
      {"needs", {"texts", "Parts whose outputs it gets"}},
      {"network", {"switch", "Whether it has a network"}},
      {"timeout", {"string", "How long it may run", "90m 2h"}},
      {"runs-on", {"texts", "Labels that its machine must have"}},
      {"jobs", {"count", "The most threads that it gets"}},
      {"memory-per-job", {"string", "The memory for one thread", "4GiB"}},
      {"build.python", {"string", "Pins the Python, to share one build among cells", "3.12"}},
      {"build.arch", {"string", "Pins the architecture", "x86_64 aarch64"}},
      {"build.compiler", {"string", "Pins the compiler", "gcc clang"}},
      {"build.accel", {"string", "Pins the accelerator", "cpu cu126"}},
      {"build.gpu-archs",
       {"texts", "The GPU targets that the wheel must hold", "8.0 9.0+PTX gfx942"}},
      {"build.sources", {"texts", "Globs for the only files that it sees"}},
      {"build.config-settings", {"entries", "Passed to the build backend"}},
      {"build.after", {"texts", "A script that runs last"}},
      {"build.outputs", {"texts", "Globs for the files that count beside wheels"}},
      {"build.ccache", {"switch", "Whether to use the compiler cache"}},
      {"build.repair", {"texts", "false, or a command in place of auditwheel's"}},
      {"build.tag", {"string", "The wheel's Python and ABI tags", "py3-none"}},
      {"test.gpu", {"text", "The card that it runs on", "T4 8.0 gfx942"}},
      {"test.gpu-count", {"count", "How many GPUs it needs"}},
      {"audit.manylinux", {"text", "The policy that the wheel must fit", "2_28 auto"}},
      {"audit.max-size", {"string", "The largest wheel", "100MB"}},
      {"audit.require-symbols", {"texts", "Demangled names that a library must define"}},
      {"audit.external", {"texts", "Libraries that are there at run time"}},
      {"audit.skip", {"texts", "Checks to leave out"}},
      {"release.channel", {"string", "Where the run is published", "nightly test release"}},
      {"release.version", {"text", "The version to stamp"}},
      {"release.local", {"text", "The local version to stamp"}},
      {"release.index", {"text", "The cell's folder in the index"}},
      {"release.publish", {"switch", "Whether the cell is published"}},
      {"release.pypi", {"switch", "Whether it goes to an upload URL"}},
      {"release.keep", {"count", "How many nightly versions an index keeps"}},
      {"run.group", {"text", "A new run supersedes the older ones of its group"}},
      {"run.fail-fast", {"switch", "Whether the first failure ends the run"}},
      {"run.retries", {"count", "How often a failed job is tried again"}},
      {"run.queue-timeout",
       {"string", "How long a job waits for a GPU, or in Slurm's queue", "2h"}},
      {"run.refresh", {"switch", "Whether every run locks anew"}},
      {"run.memory", {"string", "Memory over all cells", "16GiB"}},
      {"run.retention", {"string", "When the run's artifacts expire", "30d"}}};
  return all;
}

// Any value may be a template, and "" or [] unsets it.
constexpr const char* shapes = R"json({
  "blank": {"enum": ["", []]},
  "string": {"type": ["string", "array"], "maxItems": 0},
  "text": {"type": ["string", "integer", "boolean", "array"], "maxItems": 0},
  "switch": {"type": ["boolean", "string", "array"], "maxItems": 0},
  "count": {"type": ["integer", "string", "array"], "minimum": 0, "maxItems": 0},
  "texts": {"type": ["string", "integer", "boolean", "array"], "items": {"$ref": "#/definitions/text"}},
  "variables": {"anyOf": [{"$ref": "#/definitions/blank"},
    {"type": "object", "additionalProperties": {"$ref": "#/definitions/text"}}]},
  "entries": {"anyOf": [{"$ref": "#/definitions/blank"}, {"type": "object", "additionalProperties":
    {"anyOf": [{"$ref": "#/definitions/texts"}, {"$ref": "#/definitions/entries"}]}}]},
  "toolchain": {"type": ["string", "object", "array"], "maxItems": 0,
    "propertyNames": {"enum": ["python", "compiler", "accel"]},
    "additionalProperties": {"$ref": "#/definitions/string"}},
  "requirement": {"anyOf": [{"$ref": "#/definitions/text"}, {"type": "object", "required": ["spec"],
    "additionalProperties": false, "properties": {"spec": {"$ref": "#/definitions/text"},
    "index": {"$ref": "#/definitions/text"}, "pre": {"$ref": "#/definitions/switch"}}}]},
  "requirements": {"anyOf": [{"$ref": "#/definitions/requirement"},
    {"type": "array", "items": {"$ref": "#/definitions/requirement"}}]},
  "pattern": {"type": "object", "additionalProperties": {"$ref": "#/definitions/texts"}},
  "matrix": {"anyOf": [{"$ref": "#/definitions/blank"}, {"type": "object",
    "additionalProperties": {"$ref": "#/definitions/texts"}, "properties": {
    "python": {"$ref": "#/definitions/texts", "examples": [["3.12", "3.13"]]},
    "arch": {"$ref": "#/definitions/texts", "examples": [["x86_64", "aarch64"]]},
    "os": {"$ref": "#/definitions/texts", "examples": [["linux"]]},
    "compiler": {"$ref": "#/definitions/texts", "examples": [["gcc", "clang"]]},
    "accel": {"$ref": "#/definitions/texts", "examples": [["cpu", "cu126", "rocm6.2.4"]]},
    "defaults": {"$ref": "#/definitions/variables"},
    "include": {"$ref": "#/definitions/patterns"}, "exclude": {"$ref": "#/definitions/patterns"}}}]}
})json";

Json reference(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }
Json or_blank(Json shape) {
  return {{"anyOf", Json::array({reference("blank"), std::move(shape)})}};
}

Json closed_table(Json properties) {
  return or_blank(
      {{"type", "object"}, {"properties", std::move(properties)}, {"additionalProperties", false}});
}

Json tables_of(Json shape) {
  return or_blank({{"type", "object"}, {"additionalProperties", std::move(shape)}});
}

Json one_or_list(const Json& shape) {
  return {{"anyOf", Json::array({or_blank(shape), Json{{"type", "array"}, {"items", shape}}})}};
}

Json references(const char* names) {
  Json properties = Json::object();
  for (const std::string& name : tokens(names)) properties[name] = reference(name);
  return properties;
}

Json overrides(const char* tables) {
  Json properties = references(tables);
  properties["when"] = properties["unless"] = reference("pattern");
  return one_or_list(closed_table(properties));
}

void add_settings(Json& definitions) {
  std::map<std::string, Json> tables;
  for (const Setting& setting : all_settings()) {
    const Strings name = split(setting.name, '.');
    const Help& entry = help().at(help().contains(setting.name) ? setting.name : name.back());
    Json shape = {{"description", entry.text}, {"allOf", Json::array({reference(entry.shape)})}};
    if (*entry.examples != '\0') shape["examples"] = tokens(entry.examples);
    (name.size() == 1 ? definitions[name[0]] : tables[name[0]][name[1]]) = shape;
  }
  for (const auto& [name, properties] : tables) definitions[name] = closed_table(properties);
}

}  // namespace

std::string matrix_schema() {
  Json definitions = Json::parse(shapes);
  add_settings(definitions);
  definitions["patterns"] = one_or_list(reference("pattern"));
  definitions["schema"] = {{"enum", Json::array({1, "1", ""})}};
  definitions["toolkit"] = tables_of(closed_table({{"max-gcc", reference("count")},
                                                   {"max-clang", reference("count")},
                                                   {"gpu-archs", reference("texts")}}));
  definitions["override"] = overrides("project vars cell build test audit release");
  Json part = references("matrix project build");
  part["override"] = overrides("project build vars");
  definitions["part"] = tables_of(closed_table(part));

  Json top = references(
      "schema project matrix vars cell build test audit release run toolkit part override");
  top["profile"] = tables_of(closed_table(top));
  const Json root = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                     {"title", "wheelgrid matrix file"},
                     {"type", "object"},
                     {"properties", top},
                     {"additionalProperties", false},
                     {"definitions", definitions}};
  return root.dump(2) + '\n';
}

}  // namespace wheelgrid
