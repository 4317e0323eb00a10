#include "matrix/section.hpp"

#include <fmt/core.h>

#include "matrix/axes.hpp"
#include "model/config/values.hpp"

namespace wheelgrid {
namespace {

Strings operator+(Strings a, const Strings& b) {
  append(a, b);
  return a;
}

class OutlineReader {
 public:
  OutlineReader(const Strings& known_axes, Problems& problems)
      : known_axes_(known_axes), problems_(problems) {}

  Outline read(const Value& document) {
    const Strings tables = tables_in(Scope::run);
    check_keys(document,
               tables + Strings{"schema", "matrix", "toolkit", "part", "override", "profile"},
               "the matrix file");
    Outline outline{.main = read_section(document, tables, tables_in(Scope::cell))};
    if (!outline.main.grid) outline.main.grid = std::vector<Axes>(1);
    with(document, "schema", [&](const Value& schema) {
      for (int known = 1; known <= newest_schema; ++known) {
        if (as_text(schema) != std::to_string(known)) continue;
        outline.schema = known;
        return;
      }
      throw error_at(
          schema.where, fmt::format("schema {} is not known", schema.text),
          fmt::format("this wheelgrid reads up to schema = {}; a later one needs a newer wheelgrid",
                      newest_schema));
    });
    with(document, "toolkit",
         [&](const Value& table) { outline.toolkits = read_toolkits(table, problems_); });
    with(document, "part", [&](const Value& parts) {
      for (const Value& part : as_table(parts)) {
        if (part.is_blank()) continue;
        problems_.attempt([&] { outline.parts[part.key] = read_part(part); });
      }
    });
    return outline;
  }

 private:
  template <typename Action>
  void with(const Value& table, const char* key, const Action& action) {
    const Value* value = table.find(key);
    if (value != nullptr && !value->is_blank()) problems_.attempt([&] { action(*value); });
  }

  void check_keys(const Value& table, const Strings& known, const std::string& name) {
    for (const Value& entry : as_table(table)) {
      if (contains(known, entry.key)) continue;
      problems_.attempt([&] { throw unknown_key(entry, known, name); });
    }
  }

  Section read_part(const Value& part) {
    if (!is_folder_name(part.key)) {
      throw error_at(part.key_where, "this name cannot be a folder's", "rename the part");
    }
    Strings tables = tables_in(Scope::part);
    std::erase(tables, "vars");
    check_keys(part, Strings{"matrix"} + tables + Strings{"override"}, "a part");
    return read_section(part, tables, tables_in(Scope::part));
  }

  Section read_section(const Value& table, const Strings& tables, const Strings& overridable) {
    Section section{.where = table.where};
    with(table, "matrix", [&](const Value& matrix) {
      section.where = matrix.where;
      section.grid = expand_axes(matrix, known_axes_, problems_);
    });
    section.rules.push_back({.assignments = read_assignments(table, tables, problems_)});
    with(table, "override", [&](const Value& overrides) {
      for (const Value& row : as_list(overrides)) {
        problems_.attempt([&] { section.rules.push_back(read_override(row, overridable)); });
      }
    });
    return section;
  }

  Rule read_override(const Value& row, const Strings& tables) {
    check_keys(row, Strings{"when", "unless"} + tables, "an override");
    Rule rule{.assignments = read_assignments(row, tables, problems_)};
    if (const Value* when = row.find("when")) rule.when.emplace(*when, known_axes_);
    if (const Value* unless = row.find("unless")) rule.unless.emplace(*unless, known_axes_);
    return rule;
  }

  const Strings& known_axes_;
  Problems& problems_;
};

void collect_axes(const Value& table, Strings& axes) {
  if (const Value* matrix = table.find("matrix")) collect_axis_names(*matrix, axes);
  for (const char* key : {"part", "profile"}) {
    const Value* children = table.find(key);
    if (children == nullptr) continue;
    for (const Value& child : children->items) collect_axes(child, axes);
  }
}

}  // namespace

bool Rule::applies_to(const Axes& axes) const {
  const bool wanted = !when || when->matches(axes);
  const bool spared = unless && unless->matches(axes);
  return wanted && !spared;
}

Strings axes_named_in(const Value& document) {
  Strings axes;
  collect_axes(document, axes);
  return axes;
}

Outline read_outline(const Value& document, const Strings& known_axes, Problems& problems) {
  return OutlineReader(known_axes, problems).read(document);
}

}  // namespace wheelgrid
