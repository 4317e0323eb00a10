#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace wheelgrid {

/// Gathers the faults of a matrix file, so that one run reports them all.
/// A fault that many cells share is kept once.
class Problems {
 public:
  void add(Diagnostic diagnostic);
  void error(const SourceLocation& where, std::string message, std::string hint);
  void warn(const SourceLocation& where, std::string message, std::string hint);

  /// Runs `action` and records an Error that it throws. Returns whether it went through.
  template <typename Action>
  bool attempt(const Action& action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      for (const Diagnostic& diagnostic : error.diagnostics()) add(diagnostic);
      return false;
    }
  }

  [[nodiscard]] bool has_errors() const { return has_errors_; }
  /// Returns the warnings in the order of the file, or throws if there is any error.
  [[nodiscard]] std::vector<Diagnostic> conclude() const;

 private:
  std::vector<Diagnostic> diagnostics_;
  std::set<std::string> seen_;
  bool has_errors_ = false;
};

}  // namespace wheelgrid
