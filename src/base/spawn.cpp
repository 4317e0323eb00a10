#include "base/spawn.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/error.hpp"

namespace wheelgrid {
namespace {

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings assignments_of(const Variables& env) {
  Strings assignments;
  for (const auto& [name, value] : env) assignments.push_back(name + '=' + value);
  return assignments;
}

std::string program_for(const std::string& name, const Variables& env) {
  const auto path = env.find("PATH");
  if (contains(name, '/') || path == env.end()) return name;
  return find_on_path(name, path->second).value_or(name);
}

pid_t spawn(const Child& child) {
  Strings argv = child.argv;
  Strings env = assignments_of(child.env);
  const std::string program = program_for(argv.at(0), child.env);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!child.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, child.folder.c_str());
  int stream = 0;
  for (const File* file : {child.input, child.output, child.errors}) {
    if (file != nullptr) posix_spawn_file_actions_adddup2(&actions, file->descriptor(), stream);
    ++stream;
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  // Ctrl-C must reach a user's shell, even if whoever started us ignores it.
  sigset_t interrupt = none;
  sigaddset(&interrupt, SIGINT);
  posix_spawnattr_setsigdefault(&attributes, &interrupt);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t id = 0;
  const int error = posix_spawn(&id, program.c_str(), &actions, &attributes,
                                pointers_to(argv).data(), pointers_to(env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw os_error("run " + program, error);
  return id;
}

}  // namespace

std::optional<fs::path> find_on_path(const std::string& name, const std::string& path) {
  for (const std::string& folder : contains(name, '/') ? Strings{""} : tokens(path, ":")) {
    fs::path program = fs::path(folder) / name;
    std::error_code unreadable;
    if (fs::is_regular_file(program, unreadable) && ::access(program.c_str(), X_OK) == 0)
      return program;
  }
  return std::nullopt;
}

int run_attached(const Child& child, const std::stop_token& stop) {
  const pid_t id = spawn(child);
  {
    // It is reaped only afterwards, so that the signal cannot reach another process of that id.
    const std::stop_callback on_stop(stop, [id] { ::kill(id, SIGKILL); });
    siginfo_t ended{};
    while (::waitid(P_PID, static_cast<id_t>(id), &ended, WEXITED | WNOWAIT) != 0) {
      if (errno != EINTR) throw os_error("wait for " + child.argv[0], errno);
    }
  }
  int status = 0;
  ::waitpid(id, &status, 0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void replace_process(Strings argv, const Variables& env) {
  Strings assignments = assignments_of(env);
  const std::string program = program_for(argv.at(0), env);
  ::execve(program.c_str(), pointers_to(argv).data(), pointers_to(assignments).data());
  throw os_error("run " + program, errno);
}

}  // namespace wheelgrid
