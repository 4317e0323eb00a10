#pragma once

#include <optional>
#include <vector>

#include "agent/events.hpp"
#include "agent/order.hpp"
#include "base/owned.hpp"

namespace wheelgrid {

/// Ends the job with the exit code of a program that has failed, and has said why itself.
struct Exit : std::exception {
  explicit Exit(int exit_code) : code(exit_code) {}
  int code;
};

/// The agent's state inside one job: its order, and the variables and folder of what it runs.
class Session {
 public:
  Session(Order given, Variables inherited);

  [[nodiscard]] std::string variable(const std::string& name) const;
  void prepend(const std::string& list, const std::string& item);
  void append(const std::string& list, const std::string& item);
  void enter(const fs::path& folder);
  [[nodiscard]] std::optional<fs::path> find(const std::string& program) const;

  /// Throws Exit if the program fails. Its streams go to the job's log, or else to these.
  void run(const Strings& argv, const File* output = nullptr, const File* errors = nullptr) const;
  /// All that a program prints, or nothing if it fails.
  [[nodiscard]] std::optional<std::string> ask(const Strings& argv,
                                               std::string_view input = {}) const;

  [[nodiscard]] bool has_hook(const std::string& name) const { return contains(order.hooks, name); }
  [[nodiscard]] Strings hook_command(const std::string& name) const;
  /// `table` is "build" or "test".
  void run_hook(const std::string& table, const std::string& name) const;

  void report(const Event& event) const { Events::report(order.job, event); }
  /// Names what a failure from now on is of.
  void stage(const std::string& name) const;
  /// Ends the job, as a fault of the toolchain and not of the project.
  [[noreturn]] void refuse(const std::string& message, const std::string& hint) const;

  /// Makes `name`, which is early on PATH, run `command` with its own arguments added.
  void add_command(const std::string& name, const Strings& command) const;

  const Order order;
  const Owned job;
  const fs::path bin;
  Variables env;

 private:
  fs::path folder_;
};

/// A line of wheelgrid's own in the job's log.
void say(const std::string& line);
/// What a shell says when its child has died of a signal, which is how a kill for memory shows.
void tell_of_signal(int exit_code);
/// The entries of `folder` whose names match `glob`, in order.
std::vector<fs::path> matching(const fs::path& folder, const std::string& glob);

}  // namespace wheelgrid
