#include "matrix/document.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/text.hpp"
#include "model/config/setting.hpp"

namespace wheelgrid {
namespace {

using Kind = Value::Kind;

std::pair<std::string, std::string> split_option(const char* option, const std::string& argument,
                                                 const char* example) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw Error(fmt::format("{} {} is not NAME=VALUE", option, argument),
                fmt::format("write it as in {} {}", option, example), Fault::usage);
  }
  return {trim(argument.substr(0, equals)), argument.substr(equals + 1)};
}

Value parse_line(const std::string& line) {
  return parse_toml(std::make_shared<SourceText>(SourceText{"--set", line}));
}

/// A shell has taken the quotes off by now, so whatever is not plainly TOML is a string.
Value parse_assignment(const std::string& key, const std::string& text) {
  const bool typed =
      text == "true" || text == "false" || parse_natural(text) || text.find_first_of("[{\"'") == 0;
  const auto as_string = [&] { return parse_line(key + " = " + toml_quote(text)); };
  if (!typed || contains(text, '\n')) return as_string();
  try {
    return parse_line(key + " = " + text);
  } catch (const Error&) {
    return as_string();  // A command such as `[ -f x ]` only looked like TOML.
  }
}

/// Turns the entries of `table` into its one override.
void make_override(Value& table) {
  const Value row{.kind = Kind::table, .items = std::move(table.items), .where = table.where};
  table.items = {{.kind = Kind::list, .items = {row}, .where = row.where, .key = "override"}};
}

}  // namespace

Value read_document(const fs::path& file) {
  if (!fs::exists(file) || fs::is_directory(file)) {
    throw Error(fmt::format("there is no matrix file at {}", file.string()),
                "name one with -f FILE, or have `wheelgrid init` write one", Fault::usage);
  }
  constexpr std::uintmax_t largest = 16U << 20U;
  std::string text;
  File(file, O_RDONLY).read([&](std::string_view bytes) {
    text += bytes;
    if (text.size() > largest)
      throw Error(fmt::format("{} is over 16 MiB", file.string()), "is it a matrix file?",
                  Fault::usage);
  });
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || contains(text, '\0')) {
    throw Error(fmt::format("{} is not UTF-8; it looks like UTF-16", file.string()),
                "save it as UTF-8", Fault::usage);
  }
  return parse_document(file, std::move(text));
}

Value parse_document(const fs::path& file, std::string text) {
  Value document =
      parse_toml(std::make_shared<SourceText>(SourceText{file.string(), std::move(text)}));
  if (file.filename() != "pyproject.toml") return document;
  const Value* tool = document.find("tool");
  const Value* table = tool != nullptr ? tool->find("wheelgrid") : nullptr;
  if (table != nullptr && table->is(Kind::table)) return *table;
  throw Error(file.string() + " has no table [tool.wheelgrid]",
              "put the matrix under that name, as in [tool.wheelgrid.matrix]", Fault::usage);
}

fs::path default_matrix_file() {
  const fs::path own = "wheelgrid.toml";
  const fs::path pyproject = "pyproject.toml";
  const bool has_table =
      !fs::exists(own) && fs::is_regular_file(pyproject) &&
      matches_any(read_file(pyproject),
                  {"*\\[tool.wheelgrid*", "tool.wheelgrid*", "*\ntool.wheelgrid*"});
  return has_table ? pyproject : own;
}

void lay_over(Value& document, const Value& layer) {
  for (const Value& entry : layer.items) {
    const auto old = std::find_if(document.items.begin(), document.items.end(),
                                  [&](const Value& item) { return item.key == entry.key; });
    if (old == document.items.end()) {
      document.items.push_back(entry);
    } else if (old->is(Kind::table) && entry.is(Kind::table)) {
      lay_over(*old, entry);
    } else if (entry.key == "override" && old->is(Kind::list) && entry.is(Kind::list) &&
               !entry.is_blank()) {
      old->items.insert(old->items.end(), entry.items.begin(), entry.items.end());
    } else {
      *old = entry;
    }
  }
}

void apply_assignment(Value& document, const std::string& assignment) {
  const auto [key, text] = split_option("--set", assignment, "build.gpu-archs=8.0");
  Value layer = parse_assignment(key, text);
  const Strings names = split(key, '.');
  if (names.size() > 2 && names[0] == "part" && names[2] == "build") {
    make_override(layer.items.at(0).items.at(0));
  } else if (contains(tables_in(Scope::cell), names[0])) {
    make_override(layer);
  }
  lay_over(document, layer);
}

Value parse_only(const std::string& argument) {
  const auto [axis, globs] = split_option("--only", argument, "accel=cu124,cu126");
  const SourceLocation where{std::make_shared<SourceText>(SourceText{"--only " + argument})};
  Value entry{.kind = Kind::list, .key = axis, .key_where = where};
  for (const std::string& glob : split(globs, ',')) entry.items.push_back({.text = trim(glob)});
  return {.kind = Kind::table, .items = {entry}, .where = where};
}

}  // namespace wheelgrid
