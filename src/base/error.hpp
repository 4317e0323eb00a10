#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace wheelgrid {

/// A file that diagnostics quote from.
struct SourceText {
  std::string name;
  std::string text;
};

struct SourceLocation {
  std::shared_ptr<const SourceText> source;  // Null when the fault lies in no file.
  std::uint32_t line = 0;                    // From 1; 0 stands for the source as a whole.
  std::uint32_t column = 0;
};

enum class Severity { error, warning };

struct Diagnostic {
  SourceLocation where;
  std::string message;
  std::string hint;
  Severity severity = Severity::error;
};

/// "file:line:column: error: message", the quoted line and the hint, safe for a terminal.
std::string render(const Diagnostic& diagnostic);

/// Decides the exit code, or the status of the job that met the error.
enum class Fault {
  failure,      // Something went wrong on the way.
  usage,        // The command line or the matrix file must change.
  unavailable,  // This machine lacks what the work needs.
  disk_full,
};

class Error : public std::exception {
 public:
  explicit Error(std::string message, std::string hint = {}, Fault fault = Fault::failure);
  /// Faults in the user's input, all reported at once. Warnings may be among them.
  explicit Error(std::vector<Diagnostic> diagnostics);

  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] const std::string& hint() const { return diagnostics_.front().hint; }
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  std::vector<Diagnostic> diagnostics_;
  Fault fault_;
};

Error error_at(const SourceLocation& where, std::string message, std::string hint = {});

/// "cannot <action>: <strerror>", with a full disk told apart.
Error os_error(const std::string& action, int code);

/// Any exception as an Error, so that callers handle one type.
Error as_error(const std::exception& exception);

/// Unwinds work whose stop token fired. Not an Error: a cancelled run has no fault to report.
class Cancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "cancelled"; }
};

}  // namespace wheelgrid
