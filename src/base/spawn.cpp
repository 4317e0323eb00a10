#include "base/spawn.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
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

/// Runs between fork and exec, and so allocates nothing. False if a step has failed.
bool prepare_child(const Child& child) {
  if (!child.folder.empty() && ::chdir(child.folder.c_str()) != 0) return false;
  int stream = 0;
  for (const File* file : {child.input, child.output, child.errors}) {
    if (file != nullptr &&
        (::dup2(file->descriptor(), stream) < 0 || ::fcntl(stream, F_SETFD, 0) != 0))
      return false;
    ++stream;
  }
  sigset_t none;
  sigemptyset(&none);
  // Ctrl-C must reach a user's shell, even if whoever started us ignores it.
  return std::signal(SIGINT, SIG_DFL) != SIG_ERR && ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0;
}

// Not posix_spawn, which cannot change the folder before glibc 2.29.
pid_t spawn(const Child& child) {
  Strings argv = child.argv;
  Strings env = assignments_of(child.env);
  const std::string program = program_for(argv.at(0), child.env);
  const std::vector<char*> argv_pointers = pointers_to(argv);
  const std::vector<char*> env_pointers = pointers_to(env);

  std::array<int, 2> failure{};
  if (::pipe2(failure.data(), O_CLOEXEC) != 0) throw os_error("run " + program, errno);
  const pid_t id = ::fork();
  int error = id < 0 ? errno : 0;
  if (id == 0) {
    if (prepare_child(child)) ::execve(program.c_str(), argv_pointers.data(), env_pointers.data());
    error = errno;
    ::_exit(::write(failure[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  ::close(failure[1]);
  if (TEMP_FAILURE_RETRY(::read(failure[0], &error, sizeof error)) > 0) ::waitpid(id, nullptr, 0);
  ::close(failure[0]);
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
