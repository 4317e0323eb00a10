#include "run/executors/executor.hpp"

namespace wheelgrid {

std::optional<Outcome> outcome_or_error(const std::function<std::optional<Outcome>()>& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    return Outcome{Status::cancelled};
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    if (error.fault() == Fault::unavailable) {
      return Outcome{Status::no_runner, Reason::none, error.what(), error.hint()};
    }
    const Reason reason = error.fault() == Fault::disk_full ? Reason::disk_full : Reason::toolchain;
    return Outcome{Status::failed, reason, error.what(), error.hint()};
  }
}

}  // namespace wheelgrid
