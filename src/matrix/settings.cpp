#include "matrix/settings.hpp"

#include <fmt/core.h>

#include <regex>

#include "matrix/template.hpp"
#include "matrix/values.hpp"

namespace wheelgrid {
namespace {

using Kind = Value::Kind;
using In = const Value&;
using Out = SettingsTarget&;

Origin as_origin(In value) {
  return as_choice(value, {"conda", "system"}) == "conda" ? Origin::conda : Origin::system;
}

void store_toolchain(StepSettings& step, In value) {
  const bool all = value.key == "toolchain";
  if (!all && !contains(Strings{"python", "compiler", "accel"}, value.key)) {
    throw unknown_key(value, {"python", "compiler", "accel"}, "toolchain");
  }
  if (all || value.key == "python") step.python_origin = as_origin(value);
  if (all || value.key == "compiler") step.compiler_origin = as_origin(value);
  if (all || value.key == "accel") step.accel_origin = as_origin(value);
}

/// A text that a package client must not take for an option, or for several lines.
std::string as_spec(In value) {
  std::string spec = trim(as_text(value));
  if (!spec.starts_with('-') && printable(spec) == spec) return spec;
  throw error_at(value.where, fmt::format("\"{}\" is not a name", spec),
                 "write one name for each item, and no options");
}

Requirement as_requirement(In value) {
  if (!value.is(Kind::table)) return {as_spec(value)};
  Requirement requirement;
  for (In entry : value.items) {
    if (entry.key == "spec") {
      requirement.spec = as_spec(entry);
    } else if (entry.key == "index") {
      requirement.index = as_spec(entry);
    } else if (entry.key == "pre") {
      requirement.pre = !entry.is_blank() && as_bool(entry);
    } else {
      throw unknown_key(entry, {"spec", "index", "pre"}, "a requirement");
    }
  }
  if (value.find("spec") != nullptr) return requirement;
  throw error_at(value.where, "this requirement has no spec", R"(add spec = "torch==2.6.0")");
}

/// Lines of a script, or a list of them.
std::string as_script(In value) { return join(as_texts(value), "\n"); }

void add_step_settings(std::vector<Setting>& all, const std::string& table,
                       StepSettings Cell::* member) {
  using S = StepSettings&;
  const auto add = [&](const char* key, void (*store)(S, In), bool has_entries = false) {
    all.push_back(
        {table + '.' + key, [=](Out out, In v) { store(out.cell.*member, v); }, has_entries});
  };
  add("image", [](S s, In v) { s.recipe.image = as_spec(v); });
  add("container-args", [](S s, In v) { s.recipe.container_args = as_texts(v); });
  add("toolchain", store_toolchain, true);
  add("packages", [](S s, In v) {
    for (In item : as_list(v)) {
      if (!item.is_blank()) s.recipe.packages.push_back(as_spec(item));
    }
  });
  add("requires", [](S s, In v) {
    for (In item : as_list(v)) {
      Requirement requirement = as_requirement(item);
      if (!requirement.spec.empty()) s.recipe.requirements.push_back(std::move(requirement));
    }
  });
  add("index-url", [](S s, In v) { s.recipe.index_url = as_spec(v); });
  const auto store_env = [](S s, In v) {
    require_variable_name(v.key, v.key_where);
    s.recipe.env[v.key] = as_text(v);
  };
  add("env", store_env, true);
  add("secrets", [](S s, In v) {
    s.recipe.secrets = as_texts(v);
    for (const std::string& name : s.recipe.secrets) require_variable_name(name, v.where);
  });
  add("before", [](S s, In v) { s.recipe.before = as_script(v); });
  add("command", [](S s, In v) { s.recipe.command = as_script(v); });
  add("needs", [](S s, In v) { s.needs = as_texts(v); });
  add("network", [](S s, In v) { s.recipe.network = as_bool(v); });
  add("timeout", [](S s, In v) { s.limits.timeout = as_duration(v); });
  add("runs-on", [](S s, In v) { s.recipe.runs_on = as_texts(v); });
  add("jobs", [](S s, In v) { s.limits.threads = as_count(v, 1); });
  add("memory-per-job", [](S s, In v) { s.limits.memory_per_thread = as_size(v); });
}

void add_build_settings(std::vector<Setting>& all) {
  using R = Recipe&;
  const auto add = [&](const std::string& key, void (*store)(R, In), bool has_entries = false) {
    all.push_back(
        {"build." + key, [=](Out out, In v) { store(out.cell.build.recipe, v); }, has_entries});
  };
  add("python", [](R r, In v) { r.target.python = as_python(v); });
  add("arch", [](R r, In v) { r.target.arch = as_arch(v); });
  add("compiler", [](R r, In v) { r.target.compiler = as_compiler(v); });
  add("accel", [](R r, In v) { r.target.accel = as_accel(v); });
  add("gpu-archs", [](R r, In v) {
    for (In item : as_list(v)) as_text(item);
    if (r.target.accel.has_toolkit()) r.gpu_archs = as_gpu_archs(v, r.target.accel);
  });
  add("sources", [](R r, In v) {
    for (In item : as_list(v)) r.sources.push_back(as_inner_path(item));
  });
  const auto store_config = [](R r, In v) { r.config_settings[v.key] = as_texts(v); };
  add("config-settings", store_config, true);
  add("after", [](R r, In v) { r.after = as_script(v); });
  add("outputs", [](R r, In v) {
    for (In item : as_list(v)) r.outputs.push_back(as_inner_path(item));
  });

  all.push_back({"build.ccache", [](Out o, In v) { o.cell.build.limits.ccache = as_bool(v); }});
}

/// Text that must fit `pattern`, apart from the templates that wait for the wheel's version.
std::string as_shaped(In value, const char* pattern, const char* hint) {
  const std::string& text = as_text(value);
  if (has_template(value) || (text.size() < 200 && std::regex_match(text, std::regex(pattern))))
    return text;
  throw error_at(value.where, fmt::format("{} cannot be \"{}\"", value.key, text), hint);
}

void add_finishing_settings(std::vector<Setting>& all) {
  using F = Finishing&;
  const auto add = [&](const char* name, void (*store)(F, In)) {
    all.push_back({name, [=](Out out, In v) { store(out.cell.finishing, v); }});
  };
  add("audit.manylinux", [](F f, In v) {
    const auto policy = parse_manylinux(lower(trim(as_text(v))));
    if (!policy)
      throw error_at(v.where, "this is no manylinux policy", R"(write "2_28", or "auto")");
    f.audit.manylinux = *policy;
  });
  add("audit.max-size", [](F f, In v) { f.audit.max_size = as_size(v); });
  add("audit.require-symbols", [](F f, In v) { f.audit.require_symbols = as_texts(v); });
  add("audit.external", [](F f, In v) { f.audit.external = as_texts(v); });
  add("audit.skip", [](F f, In v) {
    for (In item : as_list(v)) f.audit.skip.push_back(as_choice(item, audit_checks()));
  });
  add("build.repair", [](F f, In v) { f.repair = v.text == "true" ? "" : as_script(v); });
  add("build.tag", [](F f, In v) {
    f.tag = as_shaped(v, R"([\w.]+-[\w.]+)", R"(write Python and ABI, as in "py3-none")");
  });
  add("release.version",
      [](F f, In v) { f.version = as_shaped(v, R"(v?\d[\w.!+-]*)", R"(write it as in "1.2.0")"); });
  add("release.local", [](F f, In v) {
    f.local = as_shaped(v, R"(\w+([.-]\w+)*)", R"(use letters, digits and dots, as in "cu126")");
  });
}

std::vector<Setting> make_settings() {
  std::vector<Setting> all = {
      {"project.source", [](Out o, In v) { o.cell.source = as_text(v); }},
      {"project.package", [](Out o, In v) { o.cell.build.recipe.package = as_inner_path(v); }},
      {"project.git", [](Out o, In v) { o.cell.git = as_bool(v); }},
      {"vars", [](Out, In v) { as_texts(v); }, true},
      {"cell.name", [](Out o, In v) { o.cell.name = as_text(v); }},
      {"cell.artifact", [](Out o, In v) { o.cell.artifact = as_text(v); }},
      {"cell.optional", [](Out o, In v) { o.cell.optional = as_bool(v); }},
      {"release.channel",
       [](Out o, In v) { o.cell.channel = as_choice(v, {"nightly", "test", "release"}); }},
      {"release.index", [](Out o, In v) { o.cell.index = as_inner_path(v); }},
      {"release.publish", [](Out o, In v) { o.cell.publish = as_bool(v); }},
      {"release.pypi", [](Out o, In v) { o.cell.pypi = as_bool(v); }},
      {"release.keep", [](Out o, In v) { o.cell.keep = as_count(v, 1); }},
      {"run.retention", [](Out o, In v) { o.run.retention = as_duration(v); }},
      {"test.gpu", [](Out o, In v) { o.cell.test_gpu = {trim(as_text(v)), 1}; }},
      {"test.gpu-count", [](Out o, In v) { o.cell.test_gpu.count = as_count(v, 0); }},
      {"run.group", [](Out o, In v) { o.run.group = as_text(v); }},
      {"run.fail-fast", [](Out o, In v) { o.run.fail_fast = as_bool(v); }},
      {"run.retries", [](Out o, In v) { o.run.retries = as_count(v, 0); }},
      {"run.queue-timeout", [](Out o, In v) { o.run.queue_timeout = as_duration(v); }},
      {"run.refresh", [](Out o, In v) { o.run.refresh = as_bool(v); }},
      {"run.memory", [](Out o, In v) { o.run.memory = as_size(v); }},
  };
  add_build_settings(all);
  add_step_settings(all, "build", &Cell::build);
  add_step_settings(all, "test", &Cell::test);
  add_finishing_settings(all);
  return all;
}

const Setting& setting_for(const std::string& table, In entry) {
  Strings keys;
  for (const Setting& setting : all_settings()) {
    if (setting.name == table + '.' + entry.key) return setting;
    if (setting.name.starts_with(table + '.'))
      keys.push_back(setting.name.substr(table.size() + 1));
  }
  throw unknown_key(entry, keys, table);
}

class AssignmentReader {
 public:
  explicit AssignmentReader(Problems& problems) : problems_(problems) {}

  void read(const Setting& setting, In value) {
    const bool whole = value.is_blank() || (value.key == "toolchain" && !value.is(Kind::table));
    if (!setting.has_entries || whole) {
      add(setting, "", value);
    } else {
      read_entries(setting, "", value);
    }
  }

  std::vector<Assignment> assignments;

 private:
  void read_entries(const Setting& setting, const std::string& prefix, In table) {
    for (In entry : as_table(table)) {
      // TOML reads cmake.define.X = "1" as nested tables, where a backend wants one dotted key.
      if (entry.is(Kind::table) && !setting.name.ends_with(".env")) {
        read_entries(setting, prefix + entry.key + '.', entry);
      } else {
        add(setting, prefix + entry.key, entry);
      }
    }
  }

  void add(const Setting& setting, const std::string& entry, In value) {
    problems_.attempt([&] {
      check_templates(value);
      SettingsTarget scratch;
      if (!has_template(value) && !value.is_blank()) setting.store(scratch, value);
    });
    assignments.push_back({&setting, entry, &value});
  }

  Problems& problems_;
};

}  // namespace

const std::vector<Setting>& all_settings() {
  static const std::vector<Setting> all = make_settings();
  return all;
}

const Setting& setting_named(const std::string& name) {
  return *std::find_if(all_settings().begin(), all_settings().end(),
                       [&](const Setting& setting) { return setting.name == name; });
}

std::vector<Assignment> read_assignments(In layer, const Strings& tables, Problems& problems) {
  AssignmentReader reader(problems);
  for (In table : layer.items) {
    if (!contains(tables, table.key)) continue;
    if (table.key == "vars") {
      problems.attempt([&] { reader.read(setting_named("vars"), table); });
    } else if (table.is_blank()) {
      for (const Setting& setting : all_settings()) {
        if (setting.name.starts_with(table.key + '.')) reader.read(setting, table);
      }
    } else if (problems.attempt([&] { as_table(table); })) {
      for (In entry : table.items) {
        problems.attempt([&] { reader.read(setting_for(table.key, entry), entry); });
      }
    }
  }
  return std::move(reader.assignments);
}

std::map<std::string, ToolkitLimits> read_toolkits(In table, Problems& problems) {
  std::map<std::string, ToolkitLimits> toolkits;
  for (In toolkit : as_table(table)) {
    problems.attempt([&] {
      const Accel accel = as_accel({.text = toolkit.key, .where = toolkit.key_where});
      ToolkitLimits& limits = toolkits[accel.tag()] = toolkit_limits(accel);
      for (In entry : as_table(toolkit)) {
        if (entry.key == "max-gcc") {
          limits.max_gcc = as_count(entry, 1);
        } else if (entry.key == "max-clang") {
          limits.max_clang = as_count(entry, 1);
        } else if (entry.key == "gpu-archs") {
          limits.gpu_archs = as_gpu_archs(entry, accel);
        } else {
          throw unknown_key(entry, {"max-gcc", "max-clang", "gpu-archs"}, "toolkit");
        }
      }
    });
  }
  return toolkits;
}

}  // namespace wheelgrid
