#pragma once

#include <string>
#include <vector>

#include "model/cell.hpp"
#include "util/toml.hpp"

namespace wheelgrid {

const Strings& built_in_axes();
/// The value of an axis that a cell does not state: the default if it is built in, or else "".
std::string absent_value(const std::string& axis);
const AxisValue* find_axis(const Axes& axes, const std::string& axis);
std::string axis_text(const Axes& axes, const std::string& axis);
/// Equal for all spellings of one value.
std::string canonical_value(const std::string& axis, const std::string& text);

/// Maps axes to globs. A cell matches when each axis matches one of its globs, in any spelling.
class Pattern {
 public:
  /// Throws if `table` is malformed or names an axis that is neither built in nor in `known_axes`.
  Pattern(const Value& table, const Strings& known_axes);

  [[nodiscard]] bool matches(const Axes& axes) const;
  [[nodiscard]] bool names_only_axes_of(const Axes& axes) const;
  [[nodiscard]] bool ever_matched() const { return ever_matched_; }
  [[nodiscard]] const SourceLocation& where() const { return where_; }

 private:
  struct Term {
    std::string axis;
    Strings globs;
  };

  std::vector<Term> terms_;
  SourceLocation where_;
  mutable bool ever_matched_ = false;
};

}  // namespace wheelgrid
