#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace wheelgrid {

/// How slow work reports on itself and learns that it must end.
class Progress {
 public:
  Progress() = default;
  Progress(Progress&&) = delete;
  virtual ~Progress() = default;

  /// Output for the job's log.
  virtual void write(std::string_view text) = 0;
  /// Names what the job does from now on, in a word or two.
  virtual void phase(const std::string& name) = 0;
  /// Something that the user should see even if the job succeeds.
  virtual void warn(const std::string& message, const std::string& hint) = 0;
  [[nodiscard]] virtual std::stop_token stop() const = 0;

  /// A line of wheelgrid's own in the log.
  void note(const std::string& line) { write("==> " + line + '\n'); }
  Sink sink() {
    return [this](std::string_view text) { write(text); };
  }
};

}  // namespace wheelgrid
