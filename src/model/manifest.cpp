#include "model/manifest.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace wheelgrid {

using nlohmann::json;

namespace {

/// Raise this when a change to wheelgrid's C++ gives an equal manifest another meaning.
constexpr int manifest_version = 1;

std::string text_of(const json& value) { return value.get<std::string>(); }

}  // namespace

std::string name(Step step) {
  return Strings{"build", "finish", "test"}.at(static_cast<std::size_t>(step));
}

Step parse_step(const std::string& text) {
  for (const Step step : {Step::build, Step::finish, Step::test}) {
    if (text == name(step)) return step;
  }
  throw Error("the store holds an unknown step: " + text);
}

// nlohmann finds these by argument, so they cannot stand in the unnamed namespace.
// NOLINTBEGIN
NLOHMANN_JSON_SERIALIZE_ENUM(Arch, {{Arch::x86_64, "x86_64"}, {Arch::aarch64, "aarch64"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Origin, {{Origin::conda, "conda"},
                                      {Origin::system, "system"},
                                      {Origin::none, "none"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Root, {{Root::bare, "bare"},
                                    {Root::system, "system"},
                                    {Root::image, "image"},
                                    {Root::host, "host"}})
// NOLINTEND
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Toolchain, python, compiler, accel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Requirement, spec, index, pre)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CondaPackage, name, version, url, sha256)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CondaLock, arch, packages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageLock, id, digest)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AuditSettings, manylinux, max_size, require_symbols, external,
                                   skip)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finishing, audit, repair, tag, version, local, local_is_default,
                                   published)

void to_json(json& out, const Accel& accel) { out = accel.name(); }
void from_json(const json& in, Accel& accel) { accel = parse_accel(text_of(in)).value(); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartOutput, name, accel, gpu_archs, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuNeed, card, count, kind)

void to_json(json& out, const Target& target) {
  out = {{"os", target.os},
         {"arch", target.arch},
         {"python", target.python.name()},
         {"compiler", target.compiler.name()},
         {"accel", target.accel.name()}};
}

void from_json(const json& in, Target& target) {
  target = {.os = text_of(in.at("os")),
            .arch = in.at("arch").get<Arch>(),
            .python = parse_python(text_of(in.at("python"))).value(),
            .compiler = parse_compiler(text_of(in.at("compiler"))).value(),
            .accel = parse_accel(text_of(in.at("accel"))).value()};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, target, gpu_archs, max_gcc, max_clang, package, sources,
                                   image, container_args, toolchain, packages, requirements,
                                   index_url, runs_on, env, secrets, network, before, command,
                                   after, config_settings, outputs)

void to_json(json& out, const EnvironmentLock& lock) {
  out = {{"root", lock.root},
         {"machine", lock.machine},
         {"layers", lock.layers},
         {"system_tools", lock.system_tools}};
  if (lock.image) out["image"] = *lock.image;
}

void from_json(const json& in, EnvironmentLock& lock) {
  in.at("root").get_to(lock.root);
  in.at("machine").get_to(lock.machine);
  in.at("layers").get_to(lock.layers);
  in.at("system_tools").get_to(lock.system_tools);
  if (in.contains("image")) lock.image = in.at("image").get<ImageLock>();
}

void to_json(json& out, const Manifest& manifest) {
  out = {{"version", manifest_version},
         {"step", name(manifest.step)},
         {"driver", manifest.driver},
         {"inputs", manifest.inputs}};
  if (manifest.step == Step::finish) {
    out["target"] = manifest.recipe.target;
    out["gpu_archs"] = manifest.recipe.gpu_archs;
    out["finishing"] = manifest.finishing;
    out["parts"] = manifest.parts;
    out["build"] = manifest.build;
    return;
  }
  out["recipe"] = manifest.recipe;
  out["source"] = manifest.source;
  out["environment"] = manifest.environment;
  out["requirements"] = manifest.requirements;
  out["backend_requirements"] = manifest.backend_requirements;
  if (manifest.step == Step::test) out["gpu"] = manifest.gpu;
}

void from_json(const json& in, Manifest& manifest) {
  if (in.at("version") != manifest_version) {
    throw Error("this manifest was written by another version of wheelgrid");
  }
  in.at("driver").get_to(manifest.driver);
  in.at("inputs").get_to(manifest.inputs);
  manifest.step = parse_step(text_of(in.at("step")));
  if (manifest.step == Step::test) in.at("gpu").get_to(manifest.gpu);
  if (manifest.step == Step::finish) {
    in.at("target").get_to(manifest.recipe.target);
    in.at("gpu_archs").get_to(manifest.recipe.gpu_archs);
    in.at("finishing").get_to(manifest.finishing);
    in.at("parts").get_to(manifest.parts);
    in.at("build").get_to(manifest.build);
    return;
  }
  in.at("recipe").get_to(manifest.recipe);
  in.at("source").get_to(manifest.source);
  in.at("environment").get_to(manifest.environment);
  in.at("requirements").get_to(manifest.requirements);
  in.at("backend_requirements").get_to(manifest.backend_requirements);
}

namespace {

// Replacing invalid UTF-8 would give two different inputs one key, so it is refused.
std::string dump(const json& value) {
  try {
    return value.dump();
  } catch (const json::type_error&) {
    throw Error("a setting or file name is not valid UTF-8", "write it in UTF-8");
  }
}

}  // namespace

std::string serialize(const Recipe& recipe) { return dump(recipe); }
std::string serialize(const Finishing& finishing) { return dump(finishing); }
std::string serialize(const Manifest& manifest) { return dump(manifest); }
std::string serialize(const CondaLock& lock) { return dump(lock); }
std::string serialize(const ImageLock& lock) { return dump(lock); }
std::string serialize(const EnvironmentLock& lock) { return dump(lock); }

std::string serialize(const Axes& axes) {
  Strings members;
  for (const AxisValue& value : axes) {
    const bool quoted = value.type == AxisValue::Type::string;
    members.push_back(dump(value.axis) + ':' + (quoted ? dump(value.text) : value.text));
  }
  return '{' + join(members, ",") + '}';
}

Strings blobs_named_in(const std::string& manifest) {
  const json members = json::parse(manifest);
  Strings digests;
  for (const char* name : {"source", "environment", "requirements"})
    digests.push_back(members.value(name, ""));
  return digests;
}

std::map<std::string, std::string> settings_in(const Manifest& manifest) {
  const std::string table = manifest.step == Step::test ? "test" : "build";
  const std::map<std::string, std::string> renamed = {{"requirements", table + ".requires"},
                                                      {"package", "project.package"},
                                                      {"version", "release.version"},
                                                      {"local", "release.local"},
                                                      {"audit", "audit"},
                                                      {"target", table}};
  const json all = manifest.step == Step::finish ? json(manifest.finishing) : json(manifest.recipe);
  std::map<std::string, std::string> settings;
  for (const auto& [member, value] : all.items()) {
    const std::string key =
        renamed.contains(member) ? renamed.at(member) : table + '.' + replace_all(member, "_", "-");
    if (!value.is_object()) {
      settings[key] = dump(value);
      continue;
    }
    for (const auto& [entry, item] : value.items()) {
      settings[key + '.' + (member == "audit" ? replace_all(entry, "_", "-") : entry)] = dump(item);
    }
  }
  if (manifest.step == Step::test) settings["test.gpu"] = dump(manifest.gpu);
  return settings;
}

template <typename T>
T deserialize(const std::string& text) {
  try {
    return json::parse(text).get<T>();
  } catch (const json::exception& error) {
    throw Error(std::string("cannot read a stored manifest or lock: ") + error.what());
  }
}

template Manifest deserialize(const std::string&);
template CondaLock deserialize(const std::string&);
template ImageLock deserialize(const std::string&);
template EnvironmentLock deserialize(const std::string&);

}  // namespace wheelgrid
