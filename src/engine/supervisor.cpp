#include "engine/supervisor.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace wheelgrid {
namespace {

// Both streams of the job go to standard output, in order, which leaves the other to the client.
constexpr const char* supervisor = R"(exec 3<&0 </dev/null 2>&1
printf .
(read -r line <&3; kill -s KILL 0) >/dev/null 2>&1 &
"$@" 3<&-
exit $?)";

}  // namespace

ContainerResult run_supervised(const std::string& engine, Command client, const ContainerJob& job,
                               const Sink& output, const std::stop_token& stop) {
  append(client.argv, {"-c", supervisor, "wheelgrid"});
  append(client.argv, job.argv);
  if (!client.env) client.env.emplace();
  for (const auto& [name, value] : job.hidden_env) (*client.env)[name] = value;
  client.lifeline = true;
  client.timeout = job.timeout;
  bool started = false;
  client.on_output = [&](std::string_view text) {
    if (!started) text.remove_prefix(1);
    started = true;
    output(text);
  };

  const ProcessResult result = run_process(client, stop);
  if (!started && !result.timed_out) {
    throw Error(fmt::format("{} could not start the job: {}", engine, trim(result.error)),
                job.root == Root::image
                    ? "check build.container-args, and that the image has /bin/sh"
                    : "check that the engine works for this user, or choose another with --engine");
  }
  if (!result.ok()) output(result.error);
  return {result.exit_code, result.timed_out};
}

}  // namespace wheelgrid
