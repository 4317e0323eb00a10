#include "run/control.hpp"

#include <thread>

namespace wheelgrid {
namespace {

/// Any other request is the id of the run that supersedes.
constexpr const char* cancel_request = "cancel";

}  // namespace

RunControl::RunControl(const LiveRuns& live, std::string run, const std::stop_token& signal)
    : live_(live), run_(std::move(run)), forward_(signal, [this] { stop_.request_stop(); }) {}

void RunControl::join_group(const Strings& runs) {
  in_group_ = true;
  for (const std::string& run : runs) {
    if (run != runs.back()) live_.request_stop(run, runs.back());
  }
  poll();
}

void RunControl::poll() {
  const std::string request = live_.stop_request(run_);
  if (request.empty() || stop_.stop_requested() || (request != cancel_request && !in_group_))
    return;
  if (request != cancel_request) superseded_by_ = request;
  stop_.request_stop();
}

void RunControl::fail_fast() { failed_fast_ = stop_.request_stop() || failed_fast_; }

Status RunControl::status(Status of_cells) const {
  if (!stop_.stop_requested() || failed_fast_) return of_cells;
  return superseded_by_.empty() ? Status::cancelled : Status::superseded;
}

bool cancel_run(const LiveRuns& live, const std::string& run) {
  using namespace std::chrono_literals;
  live.request_stop(run, cancel_request);
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (live.is_alive(run) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(50ms);
  }
  return !live.is_alive(run);
}

}  // namespace wheelgrid
