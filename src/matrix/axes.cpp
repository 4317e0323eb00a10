#include "matrix/axes.hpp"

#include <fmt/core.h>

#include <map>

#include "matrix/pattern.hpp"
#include "model/config/template.hpp"
#include "model/config/values.hpp"

namespace wheelgrid {
namespace {

using Kind = Value::Kind;
constexpr std::size_t most_cells = 100'000;

bool is_axis(const Value& entry) {
  return entry.key != "exclude" && entry.key != "include" && entry.key != "defaults";
}

std::span<const Value> rows_of(const Value& matrix, const char* key) {
  const Value* rows = matrix.find(key);
  return rows == nullptr || rows->is_blank() ? std::span<const Value>() : as_list(*rows);
}

/// Whether the file ties an axis to a built-in one, by a template or an override.
bool is_put_to_use(const Value& entry, const std::string& built_in) {
  if (!entry.key_where.source) return true;
  const std::string text = replace_all(entry.key_where.source->text, " ", "");
  return text.find("${{" + entry.key) != std::string::npos ||
         text.find('.' + built_in + '=') != std::string::npos;
}

std::string hint_for(const Value& entry, const std::string& built_in) {
  const std::string key = lower(entry.key);
  Strings values;
  for (const Value& item : as_list(entry)) {
    const bool is_bare = (key == "cuda" || key == "rocm") && !parse_accel(item.text);
    values.push_back(toml_quote(is_bare ? key + item.text : item.text));
  }
  return fmt::format("write {} = [{}]", built_in, join(values, ", "));
}

void check_axis_name(const Value& entry, const Strings& axes, Problems& problems) {
  // Taken as an axis of the user's own, these would quietly give one CPU wheel for every value.
  static const std::map<std::string, std::string> mistaken = {{"python-version", "python"},
                                                              {"python_version", "python"},
                                                              {"pythons", "python"},
                                                              {"accelerator", "accel"},
                                                              {"accels", "accel"},
                                                              {"cuda", "accel"},
                                                              {"rocm", "accel"},
                                                              {"archs", "arch"},
                                                              {"compilers", "compiler"}};
  const std::string name = lower(entry.key);
  if (contains(Strings{"vars", "env", "run", "release", "project", "gpu-archs"}, entry.key)) {
    problems.error(entry.key_where, fmt::format("\"{}\" cannot be an axis", entry.key),
                   "templates use that name; choose another, or set it in an [[override]]");
  } else if (name != entry.key && contains(built_in_axes(), name)) {
    problems.attempt([&] { throw unknown_key(entry, built_in_axes(), "matrix"); });
  } else if (mistaken.contains(name) && !contains(axes, mistaken.at(name))) {
    const std::string& built_in = mistaken.at(name);
    problems.add({entry.key_where,
                  fmt::format("\"{}\" is an axis of your own, and chooses no toolchain", entry.key),
                  hint_for(entry, built_in),
                  is_put_to_use(entry, built_in) ? Severity::warning : Severity::error});
  }
}

AxisValue read_axis_value(const std::string& axis, const Value& value) {
  AxisValue result{.axis = axis, .text = as_text(value), .where = value.where};
  if (has_template(value)) {
    throw error_at(value.where, "an axis value cannot hold a template",
                   "put the template in [vars], and use it as ${{ vars.NAME }}");
  }
  if (value.is(Kind::integer)) result.type = AxisValue::Type::integer;
  if (value.is(Kind::boolean)) result.type = AxisValue::Type::boolean;
  if (axis == "python") as_python(value);
  if (axis == "arch") as_arch(value);
  if (axis == "os") as_os(value);
  if (axis == "compiler") as_compiler(value);
  if (axis == "accel") as_accel(value);
  if (contains(built_in_axes(), axis)) result.text = lower(trim(result.text));
  return result;
}

class Expansion {
 public:
  Expansion(const Value& matrix, Problems& problems) : matrix_(matrix), problems_(problems) {
    collect_axis_names(matrix, names_);
    for (const Value& entry : as_table(matrix)) {
      if (is_axis(entry) && !entry.is_blank()) read_list(entry);
    }
    if (const Value* defaults = matrix.find("defaults")) defaults_ = read_row(*defaults);
  }

  std::vector<Axes> cells(const Strings& known_axes) {
    std::vector<Axes> cells;
    const auto included = rows_of(matrix_, "include");
    if (!lists_.empty() || included.empty()) cells = product();
    std::vector<Pattern> excluded;
    for (const Value& row : rows_of(matrix_, "exclude")) {
      problems_.attempt([&] { excluded.emplace_back(row, known_axes); });
    }
    std::erase_if(cells, [&](const Axes& axes) {
      return std::count_if(excluded.begin(), excluded.end(),
                           [&](const Pattern& pattern) { return pattern.matches(axes); }) > 0;
    });
    for (const Pattern& pattern : excluded) {
      if (pattern.ever_matched()) continue;
      problems_.warn(pattern.where(), "this exclude matches no cell",
                     "check its values against the axes; it does not apply to include rows");
    }
    if (cells.size() + included.size() > most_cells) throw too_many_cells();
    for (const Value& row : included) cells.push_back(complete(read_row(row)));
    return cells;
  }

 private:
  void read_list(const Value& entry) {
    check_axis_name(entry, names_, problems_);
    Axes values;
    for (const Value& item : as_list(entry)) {
      problems_.attempt([&] { values.push_back(read_axis_value(entry.key, item)); });
    }
    if (values.empty()) values.push_back({entry.key, absent_value(entry.key)});
    lists_.push_back(std::move(values));
  }

  Axes read_row(const Value& row) {
    Axes values;
    if (row.is_blank() || !problems_.attempt([&] { as_table(row); })) return values;
    for (const Value& entry : row.items) {
      if (entry.is_blank() && contains(built_in_axes(), entry.key)) continue;
      check_axis_name(entry, names_, problems_);
      problems_.attempt([&] { values.push_back(read_axis_value(entry.key, entry)); });
    }
    return values;
  }

  [[nodiscard]] Error too_many_cells() const {
    return error_at(matrix_.where, fmt::format("the matrix has over {} cells", most_cells),
                    "use fewer values, or list the cells that you want under include");
  }

  [[nodiscard]] std::vector<Axes> product() const {
    std::size_t count = 1;
    for (const Axes& values : lists_) {
      count *= values.size();
      if (count > most_cells) throw too_many_cells();
    }
    std::vector<Axes> cells;
    for (std::size_t index = 0; index < count; ++index) {
      Axes row;
      std::size_t stride = count;
      for (const Axes& values : lists_) {
        stride /= values.size();
        row.push_back(values[index / stride % values.size()]);
      }
      cells.push_back(complete(row));
    }
    return cells;
  }

  [[nodiscard]] Axes complete(const Axes& row) const {
    Axes axes;
    for (const std::string& axis : names_) {
      const AxisValue* value = find_axis(row, axis);
      if (value == nullptr) value = find_axis(defaults_, axis);
      for (const Axes& values : lists_) {
        if (value == nullptr && values[0].axis == axis && contains(built_in_axes(), axis)) {
          value = values.data();
        }
      }
      axes.push_back(value != nullptr
                         ? *value
                         : AxisValue{.axis = axis, .text = absent_value(axis), .written = false});
    }
    return axes;
  }

  const Value& matrix_;
  Problems& problems_;
  Strings names_;
  std::vector<Axes> lists_;
  Axes defaults_;
};

}  // namespace

void collect_axis_names(const Value& matrix, Strings& axes) {
  const auto add = [&](const Value& entry) {
    if (!entry.key.empty() && !contains(axes, entry.key)) axes.push_back(entry.key);
  };
  for (const Value& entry : matrix.items) {
    if (is_axis(entry) && !entry.is_blank()) add(entry);
  }
  for (const Value& entry : matrix.items) {
    if (entry.key != "defaults" && entry.key != "include") continue;
    for (const Value& row : as_list(entry)) std::for_each(row.items.begin(), row.items.end(), add);
  }
}

std::vector<Axes> expand_axes(const Value& matrix, const Strings& known_axes, Problems& problems) {
  std::vector<Axes> cells;
  problems.attempt([&] { cells = Expansion(matrix, problems).cells(known_axes); });
  return cells;
}

Target target_of(const Axes& axes) {
  return {.os = axis_text(axes, "os"),
          .arch = parse_arch(axis_text(axes, "arch")).value(),
          .python = parse_python(axis_text(axes, "python")).value(),
          .compiler = parse_compiler(axis_text(axes, "compiler")).value(),
          .accel = parse_accel(axis_text(axes, "accel")).value()};
}

}  // namespace wheelgrid
