#include "matrix/problems.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wheelgrid {

void Problems::error(const SourceLocation& where, std::string message, std::string hint) {
  add({where, std::move(message), std::move(hint)});
}

void Problems::warn(const SourceLocation& where, std::string message, std::string hint) {
  add({where, std::move(message), std::move(hint), Severity::warning});
}

void Problems::add(Diagnostic diagnostic) {
  has_errors_ = has_errors_ || diagnostic.severity == Severity::error;
  constexpr std::size_t most = 200;
  const SourceLocation& where = diagnostic.where;
  if (diagnostics_.size() < most &&
      seen_.insert(fmt::format("{}:{}:{}", where.line, where.column, diagnostic.message)).second) {
    diagnostics_.push_back(std::move(diagnostic));
  }
}

std::vector<Diagnostic> Problems::conclude() const {
  std::vector<Diagnostic> sorted = diagnostics_;
  std::stable_sort(sorted.begin(), sorted.end(), [](const Diagnostic& a, const Diagnostic& b) {
    return std::pair(a.where.line, a.where.column) < std::pair(b.where.line, b.where.column);
  });
  if (has_errors_) throw Error(std::move(sorted));
  return sorted;
}

}  // namespace wheelgrid
