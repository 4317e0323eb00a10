#include "model/status.hpp"

#include <array>

#include "base/text.hpp"

namespace wheelgrid {
namespace {

constexpr std::array status_names = {"not-run",   "cached",  "passed",    "built",      "running",
                                     "no-runner", "skipped", "cancelled", "superseded", "failed"};
constexpr std::array step_names = {"build", "repair", "finish", "test", "unknown"};
constexpr std::array reason_names = {"",    "toolchain", "build",     "audit", "test",
                                     "oom", "timeout",   "disk-full", "output"};

template <typename Enum, typename Names>
Enum parse(const Names& names, std::string_view text, Enum unknown) {
  const auto found = std::find(names.begin(), names.end(), text);
  return found == names.end() ? unknown : static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string name(Step step) { return step_names.at(static_cast<std::size_t>(step)); }
Step parse_step(std::string_view text) { return parse(step_names, text, Step::unknown); }

std::string name(Status status) { return status_names.at(static_cast<std::size_t>(status)); }
std::string name(Reason reason) { return reason_names.at(static_cast<std::size_t>(reason)); }
Status parse_status(std::string_view text) { return parse(status_names, text, Status::failed); }
Reason parse_reason(std::string_view text) { return parse(reason_names, text, Reason::none); }

}  // namespace wheelgrid
