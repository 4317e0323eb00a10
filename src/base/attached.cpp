#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/process.hpp"

namespace wheelgrid {
namespace {

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const Command& command) {
  Strings argv = command.argv;
  const std::string program =
      contains(argv.at(0), '/') ? argv[0] : find_program(argv[0]).value_or(argv[0]).string();
  Strings env;
  for (const auto& [name, value] : command.env.value_or(host_variables()))
    env.push_back(name + '=' + value);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!command.folder.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, &attributes,
                                pointers_to(argv).data(), pointers_to(env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw os_error("run " + program, error);
  return child;
}

}  // namespace

int run_attached(const Command& command, const std::stop_token& stop) {
  const pid_t child = spawn(command);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (stop.stop_requested()) ::kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace wheelgrid
