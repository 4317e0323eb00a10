#include "model/config/setting.hpp"

#include <algorithm>
#include <utility>

namespace wheelgrid {

Default Setting::default_in(int schema) const {
  if (defaults.empty()) return {};
  return defaults[std::min(static_cast<std::size_t>(schema), defaults.size()) - 1];
}

const Setting& setting_named(const std::string& name) {
  for (const Setting& setting : all_settings()) {
    if (setting.name == name) return setting;
  }
  throw Error("there is no setting " + name);
}

Strings tables_in(Scope scope) {
  Strings tables;
  for (const Setting& setting : all_settings()) {
    // A part has the channel of the main matrix, for its templates, but is never published.
    if (scope == Scope::part && setting.table() == "release") continue;
    if (setting.scope >= scope && !contains(tables, setting.table()))
      tables.push_back(setting.table());
  }
  return tables;
}

Settings default_settings(int schema, const std::vector<Setting>& table) {
  Settings settings;
  for (const Setting& setting : table) {
    if (const char* value = setting.default_in(schema).value)
      setting.store(settings, {.text = value, .key = setting.key()});
  }
  // An image has the last word over this default, but not over a toolchain that is stated.
  for (StepSettings* step : {&settings.cell.build, &settings.cell.test})
    step->default_toolchain = std::exchange(step->recipe.toolchain, {}).accel;
  return settings;
}

}  // namespace wheelgrid
