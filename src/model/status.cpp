#include "model/status.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wheelgrid {
namespace {

constexpr std::array status_names = {"not-run",   "cached",  "passed",    "built",      "running",
                                     "no-runner", "skipped", "cancelled", "superseded", "failed"};
constexpr std::array reason_names = {"",    "toolchain", "build",     "audit", "test",
                                     "oom", "timeout",   "disk-full", "output"};

template <typename Enum, typename Names>
Enum parse(const Names& names, std::string_view text) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) throw Error("the store holds an unknown status: " + std::string(text));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string name(Status status) { return status_names.at(static_cast<std::size_t>(status)); }
std::string name(Reason reason) { return reason_names.at(static_cast<std::size_t>(reason)); }
Status parse_status(std::string_view text) { return parse<Status>(status_names, text); }
Reason parse_reason(std::string_view text) { return parse<Reason>(reason_names, text); }

}  // namespace wheelgrid
