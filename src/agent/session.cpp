#include "agent/session.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/spawn.hpp"

namespace wheelgrid {

Session::Session(Order given, Variables inherited)
    : order(std::move(given)),
      job(Owned::make_folder(order.job)),
      bin(job.path() / "bin"),
      env(std::move(inherited)),
      folder_(order.job) {
  for (const auto& [name, value] : Variables(env)) {
    if (!name.starts_with(host_variable_prefix)) continue;
    env[name.substr(host_variable_prefix.size())] = value;
    env.erase(name);
  }
  env["HOME"] = job.path() / "home";
  env["TZ"] = "UTC";
  env["PYTHONHASHSEED"] = "0";
  env["PYTHONUNBUFFERED"] = "1";
  if (variable("LANG").empty()) env["LANG"] = "C.UTF-8";
  if (variable("PATH").empty())
    env["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  fs::create_directories(bin);
}

std::string Session::variable(const std::string& name) const {
  const auto found = env.find(name);
  return found == env.end() ? "" : found->second;
}

void Session::prepend(const std::string& list, const std::string& item) {
  const std::string old = variable(list);
  env[list] = old.empty() ? item : item + ':' + old;
}

void Session::append(const std::string& list, const std::string& item) {
  const std::string old = variable(list);
  env[list] = old.empty() ? item : old + ':' + item;
}

void Session::enter(const fs::path& folder) {
  folder_ = (folder / "").lexically_normal().parent_path();
  env["PWD"] = folder_;
}

std::optional<fs::path> Session::find(const std::string& program) const {
  return find_on_path(program, variable("PATH"));
}

void Session::run(const Strings& argv, const File* output, const File* errors) const {
  const int exit_code = run_attached({argv, env, folder_, nullptr, output, errors});
  tell_of_signal(exit_code);
  if (exit_code != 0) throw Exit(exit_code);
}

std::optional<std::string> Session::ask(const Strings& argv, std::string_view input) const {
  const File question = nameless_file(job.path());
  question.write(input);
  ::lseek(question.descriptor(), 0, SEEK_SET);
  const File answer = nameless_file(job.path());
  const File nowhere("/dev/null", O_WRONLY);
  try {
    if (run_attached({argv, env, folder_, &question, &answer, &nowhere}) != 0) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  return read_from_start(answer);
}

Strings Session::hook_command(const std::string& name) const {
  return {"/bin/sh", "-e", fs::path(order.scripts) / (name + ".hook")};
}

void Session::run_hook(const std::string& table, const std::string& name) const {
  stage(table + '.' + name);
  run(hook_command(name));
}

void Session::stage(const std::string& name) const {
  report({Event::Kind::stage, name});
  say(name);
}

void Session::refuse(const std::string& message, const std::string& hint) const {
  report({Event::Kind::fault, message, hint});
  throw Exit(1);
}

void Session::add_command(const std::string& name, const Strings& command) const {
  std::string script = "#!/bin/sh\nexec";
  for (const std::string& word : command) script += ' ' + shell_quote(word);
  const Owned file = job / "bin" / name;
  file.remove();
  file.write(script + " \"$@\"\n", 0755);
}

void say(const std::string& line) {
  std::puts(("==> " + line).c_str());
  std::fflush(stdout);
}

void tell_of_signal(int exit_code) {
  if (exit_code == 128 + SIGKILL) std::fputs("Killed\n", stderr);
  if (exit_code == 128 + SIGSEGV) std::fputs("Segmentation fault\n", stderr);
}

std::vector<fs::path> matching(const fs::path& folder, const std::string& glob) {
  std::vector<fs::path> paths = entries_of(folder);
  std::erase_if(paths, [&](const fs::path& path) { return !glob_matches(glob, path.filename()); });
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace wheelgrid
