#pragma once

#include <string>

#include "job/engine/engine.hpp"

namespace wheelgrid {

/// Runs the client of an engine, whose `argv` ends in a shell, with the job's command under a
/// watcher.
///
/// The watcher kills the job when standard input closes, which happens however wheelgrid ends,
/// SIGKILL included. It also announces itself, so that a client that fails before the job starts
/// is an Error of the engine and not a failed build.
ContainerResult run_supervised(const std::string& engine, Command client, const ContainerJob& job,
                               const Sink& output, const std::stop_token& stop);

}  // namespace wheelgrid
