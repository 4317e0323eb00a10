#include "agent/compile/step.hpp"

namespace wheelgrid {

void Trace::add(const Trace& more) {
  if (doubt.empty()) doubt = more.doubt;
  for (const auto& [question, answer] : more.answers) {
    // What lies there follows from the rest.
    if (is_step_file(question.substr(1))) continue;
    if (answers.emplace(question, answer).first->second != answer && doubt.empty())
      doubt = question.substr(1) + " changed while it was compiled";
  }
  written.insert(more.written.begin(), more.written.end());
  reads_clock = reads_clock || more.reads_clock;
}

}  // namespace wheelgrid
