#pragma once

#include <unordered_map>
#include <unordered_set>

#include "agent/compile/file_states.hpp"
#include "agent/compile/step.hpp"
#include "agent/compile/watch.hpp"

namespace wheelgrid {

/// Makes the trace of one step from its accesses. It looks at each file before the step does, and
/// again when the step has ended.
class Recorder {
 public:
  /// `scratch` has the real `step_folder` in it as "steps".
  Recorder(const CompileStep& step, const fs::path& scratch, FileStates& files);

  void note(const Access& access);
  /// `written` still holds the files of `step_folder`.
  Trace finish();

 private:
  [[nodiscard]] std::string name_of(const Access& access) const;
  [[nodiscard]] bool is_no_input(const std::string& path) const;
  bool is_absent(const std::string& folder);
  const FileState& ask(char question, const std::string& path);
  void note_write(Access::Kind kind, const std::string& path);
  void doubt(const std::string& cause);

  const CompileStep& step_;
  std::string scratch_;
  std::string real_step_folder_;
  FileStates& files_;
  std::unordered_map<std::string, FileState> states_;  // By question.
  std::unordered_map<std::string, bool> absent_folders_;
  std::unordered_set<std::string> opened_;
  std::set<std::string> removed_;
  Trace trace_;
};

}  // namespace wheelgrid
