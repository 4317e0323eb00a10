#include "model/config/values.hpp"

#include <fmt/core.h>

#include <cctype>

#include "base/files.hpp"
#include "model/gpu_archs.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

using Kind = Value::Kind;

template <typename Parse>
auto parsed(const Value& value, const Parse& parse, const char* what, const char* hint) {
  const auto result = parse(lower(trim(as_text(value))));
  if (!result) throw error_at(value.where, fmt::format("\"{}\" is not {}", value.text, what), hint);
  return *result;
}

}  // namespace

const std::string& as_text(const Value& value) {
  if (value.is(Kind::decimal)) {
    throw error_at(value.where, fmt::format("{} must be a string", value.text),
                   fmt::format("write \"{}\"; without quotes TOML reads a number, and 3.10 as 3.1",
                               value.text));
  }
  if (value.is(Kind::date) || value.is(Kind::list) || value.is(Kind::table)) {
    throw error_at(value.where, "expected a string, but found " + value.kind_name(),
                   "write one value, in quotes");
  }
  if (contains(value.text, '\0')) {
    throw error_at(value.where, "a string cannot hold a NUL character", "take it out");
  }
  return value.text;
}

std::span<const Value> as_list(const Value& value) {
  if (value.is(Kind::list)) return value.items;
  return {&value, 1};
}

Strings as_texts(const Value& value) {
  Strings texts;
  for (const Value& item : as_list(value)) {
    if (!item.is_blank()) texts.push_back(as_text(item));
  }
  return texts;
}

const std::vector<Value>& as_table(const Value& value) {
  if (value.is(Kind::table)) return value.items;
  throw error_at(value.where, "expected a table, but found " + value.kind_name(),
                 "write { key = \"value\" }, or give it a [header]");
}

bool as_bool(const Value& value) { return as_choice(value, {"true", "false"}) == "true"; }

int as_count(const Value& value, int least) {
  const auto number = parse_natural(as_text(value));
  if (number && *number >= least && *number <= 1'000'000) return static_cast<int>(*number);
  throw error_at(value.where, fmt::format("\"{}\" is not a usable count", value.text),
                 fmt::format("write a whole number, {} or more", least));
}

std::uint64_t as_size(const Value& value) {
  return parsed(value, parse_size, "a size", R"(give a unit, as in "4GiB" or "500MB")");
}

std::chrono::seconds as_duration(const Value& value) {
  return parsed(value, parse_duration, "a duration", R"(give a unit, as in "90s", "2h" or "7d")");
}

std::string as_choice(const Value& value, const Strings& choices) {
  std::string text = lower(trim(as_text(value)));
  if (contains(choices, text)) return text;
  throw error_at(value.where, fmt::format("\"{}\" is not allowed here", value.text),
                 "write one of: " + join(choices, ", "));
}

std::string as_inner_path(const Value& value) {
  const Strings names = tokens(fs::path(as_text(value)).lexically_normal().string(), "/");
  if (value.text.starts_with('/') || contains(names, "..")) {
    throw error_at(value.where, fmt::format("\"{}\" leads out of its folder", value.text),
                   "write a relative path with no \"..\" in it");
  }
  return names.empty() ? "." : join(names, "/");
}

Strings as_gpu_archs(const Value& value, const Accel& accel) {
  Strings archs;
  for (const Value& item : as_list(value)) {
    for (const std::string& word : tokens(as_text(item), " ;,")) {
      const auto arch = canonical_gpu_arch(accel, word);
      if (!arch) {
        throw error_at(item.where,
                       fmt::format("\"{}\" is not a {} target", word, accel.kind_name()),
                       R"(CUDA takes "8.0", "9.0a" or "9.0+PTX", and ROCm "gfx942"; give each )"
                       R"(its list in an [[override]] with when = { accel = "cu*" } or "rocm*")");
      }
      if (!contains(archs, *arch)) archs.push_back(*arch);
    }
  }
  return archs;
}

PythonVersion as_python(const Value& value) {
  return parsed(value, parse_python, "a Python version",
                R"(write "3.8" or later, with no patch number; "3.13t" is free-threaded)");
}

Arch as_arch(const Value& value) {
  return parsed(value, parse_arch, "an architecture", R"(write "x86_64" or "aarch64")");
}

Compiler as_compiler(const Value& value) {
  return parsed(value, parse_compiler, "a compiler",
                R"(write "gcc" or "clang", or add a major version, as in "gcc-12")");
}

Accel as_accel(const Value& value) {
  return parsed(value, parse_accel, "an accelerator",
                R"(write "cpu", "cu126", "cuda12.6.3", "rocm6.2.4", "tpu" or "xpu")");
}

std::string as_os(const Value& value) { return as_choice(value, {"linux", "macos", "windows"}); }

Error unknown_key(const Value& entry, const Strings& known, const std::string& table) {
  return error_at(entry.key_where, fmt::format("unknown key \"{}\" in {}", entry.key, table),
                  suggest(entry.key, known));
}

void require_variable_name(const std::string& name, const SourceLocation& where) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::all_of(name.begin(), name.end(), allowed)) {
    throw error_at(where, fmt::format("\"{}\" is not a variable name", name),
                   "use letters, digits and _, and no digit first");
  }
  if (name.starts_with("WHEELGRID_")) {
    throw error_at(where, fmt::format("{} is reserved", name),
                   "wheelgrid sets the WHEELGRID_ variables itself; choose another name");
  }
}

bool is_folder_name(const std::string& name) {
  return !name.empty() && name.size() <= 255 && name[0] != '.' && !contains(name, '/') &&
         !contains(name, '\\') && printable(name) == name;
}

}  // namespace wheelgrid
