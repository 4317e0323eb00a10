#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "base/text.hpp"
#include "model/target.hpp"
#include "util/toml.hpp"

namespace wheelgrid {

// Readers of typed values. Each throws an Error that points at the value and says what to write.

/// A string, an integer or a boolean, as text.
const std::string& as_text(const Value& value);
/// The items of a list. Any other value counts as a list of itself.
std::span<const Value> as_list(const Value& value);
/// The non-empty texts of a list.
Strings as_texts(const Value& value);
/// The entries of a table.
const std::vector<Value>& as_table(const Value& value);
bool as_bool(const Value& value);
int as_count(const Value& value, int least);
std::uint64_t as_size(const Value& value);
std::chrono::seconds as_duration(const Value& value);
std::string as_choice(const Value& value, const Strings& choices);
/// A path that stays inside the folder that it is relative to.
std::string as_inner_path(const Value& value);
Strings as_gpu_archs(const Value& value, const Accel& accel);

PythonVersion as_python(const Value& value);
Arch as_arch(const Value& value);
Compiler as_compiler(const Value& value);
Accel as_accel(const Value& value);
std::string as_os(const Value& value);

Error unknown_key(const Value& entry, const Strings& known, const std::string& table);
void require_variable_name(const std::string& name, const SourceLocation& where);
/// Whether `name` can be one folder's name.
bool is_folder_name(const std::string& name);

}  // namespace wheelgrid
