#pragma once

#include <functional>
#include <optional>
#include <string>

#include "util/toml.hpp"

namespace wheelgrid {

struct TemplateName {
  std::string name;
  SourceLocation where;
  bool has_default = false;  // The expression copes with a name that is not set.
};

/// Gives the value of a name, or throws. An empty result leaves the template for a later stage.
using NameLookup = std::function<std::optional<Value>(const TemplateName&)>;

bool has_template(const Value& value);

/// Throws on the first `${{ }}` in `value` that is malformed, whatever its names hold.
void check_templates(const Value& value);

/// Replaces each `${{ }}` in the strings of `value`. A string that is one template takes the type
/// of its result, and a list that results inside a list is spliced in. Results are not expanded
/// again, so their text stays text.
Value expand_templates(const Value& value, const NameLookup& lookup);

}  // namespace wheelgrid
