#include "base/error.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/text.hpp"

namespace wheelgrid {
namespace {

std::string excerpt(const SourceLocation& where) {
  const auto lines = split(where.source->text, '\n');
  if (where.line > lines.size()) return {};
  std::string line = lines[where.line - 1];
  if (line.ends_with('\r')) line.pop_back();
  if (line.size() > 1000) return {};
  const std::string number = std::to_string(where.line);
  return "  " + number + " | " + printable(line) + "\n  " + std::string(number.size(), ' ') +
         " | " + std::string(std::max(where.column, 1U) - 1, ' ') + "^\n";
}

bool means_disk_full(int code) { return code == ENOSPC || code == EDQUOT; }

constexpr const char* disk_full_hint =
    "free some space, or move the store (WHEELGRID_STORE) or the cache (WHEELGRID_CACHE)";

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  const SourceLocation& where = diagnostic.where;
  const bool has_line = where.source && where.line > 0;
  std::string text = where.source ? printable(where.source->name) : "wheelgrid";
  if (has_line) text += ':' + std::to_string(where.line) + ':' + std::to_string(where.column);
  text += diagnostic.severity == Severity::error ? ": error: " : ": warning: ";
  text += printable_lines(diagnostic.message) + '\n';
  if (has_line) text += excerpt(where);
  if (!diagnostic.hint.empty()) text += "hint: " + printable_lines(diagnostic.hint) + '\n';
  return text;
}

Error::Error(std::string message, std::string hint, Fault fault)
    : diagnostics_{{.message = std::move(message), .hint = std::move(hint)}}, fault_(fault) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : diagnostics_(std::move(diagnostics)), fault_(Fault::usage) {}

const char* Error::what() const noexcept { return diagnostics_.front().message.c_str(); }

Error error_at(const SourceLocation& where, std::string message, std::string hint) {
  return Error(std::vector{Diagnostic{where, std::move(message), std::move(hint)}});
}

Error os_error(const std::string& action, int code) {
  auto message = "cannot " + action + ": " + std::generic_category().message(code);
  if (means_disk_full(code)) return Error(std::move(message), disk_full_hint, Fault::disk_full);
  return Error(std::move(message));
}

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (const auto* error = dynamic_cast<const std::filesystem::filesystem_error*>(&exception)) {
    return os_error("use " + error->path1().string(), error->code().value());
  }
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr)
    return Error("wheelgrid itself ran out of memory", "raise its limit, or select fewer cells");
  return Error(exception.what());
}

}  // namespace wheelgrid
