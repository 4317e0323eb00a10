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

}  // namespace

// Not posix_spawn, which cannot change the folder before glibc 2.29.
Process::Process(const Child& child, const std::function<void()>& in_child)
    : program_(program_for(child.argv.at(0), child.env)) {
  Strings argv = child.argv;
  Strings env = assignments_of(child.env);
  const std::vector<char*> argv_pointers = pointers_to(argv);
  const std::vector<char*> env_pointers = pointers_to(env);

  std::array<int, 2> failure{};
  if (::pipe2(failure.data(), O_CLOEXEC) != 0) throw os_error("run " + program_, errno);
  failure_.emplace(File::adopt(failure[0]));
  const File report = File::adopt(failure[1]);
  id_ = ::fork();
  if (id_ < 0) throw os_error("run " + program_, errno);
  if (id_ > 0) return;
  if (prepare_child(child)) {
    if (in_child) in_child();
    ::execve(program_.c_str(), argv_pointers.data(), env_pointers.data());
  }
  const int error = errno;
  ::_exit(::write(failure[1], &error, sizeof error) < 0 ? 126 : 127);
}

void Process::require_started() const {
  int error = 0;
  if (TEMP_FAILURE_RETRY(::read(failure_->descriptor(), &error, sizeof error)) <= 0) return;
  ::waitpid(id_, nullptr, 0);
  throw os_error("run " + program_, error);
}

int exit_code_of(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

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
  const Process process(child);
  process.require_started();
  const pid_t id = process.id();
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
  return exit_code_of(status);
}

void replace_process(Strings argv, const Variables& env) {
  Strings assignments = assignments_of(env);
  const std::string program = program_for(argv.at(0), env);
  ::execve(program.c_str(), pointers_to(argv).data(), pointers_to(assignments).data());
  throw os_error("run " + program, errno);
}

}  // namespace wheelgrid
