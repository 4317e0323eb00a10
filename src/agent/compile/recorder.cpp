#include "agent/compile/recorder.hpp"

namespace wheelgrid {
namespace {

/// What runtimes and allocators read of the machine and of themselves.
bool tells_nothing(const std::string& path) {
  if (!path.starts_with("/proc") && !path.starts_with("/sys") && !path.starts_with("/dev"))
    return false;
  if (matches_any(path, {"/proc/*/cwd/*", "/proc/*/root/*", "/proc/*/fd/*/*"})) return false;
  return matches_any(path, {"/proc",         "/proc/self",      "/proc/*/exe",  "/proc/*/maps",
                            "/proc/*/stat*", "/proc/*/cmdline", "/proc/*/auxv", "/proc/*/cgroup",
                            "/proc/*/fd",    "/proc/*/mount*",  "/proc/mounts", "/proc/filesystems",
                            "/proc/meminfo", "/proc/stat",      "/proc/sys/*",  "/sys/*",
                            "/dev",          "/dev/null",       "/dev/zero",    "/dev/tty",
                            "/dev/*random"});
}

}  // namespace

Recorder::Recorder(const CompileStep& step, const fs::path& scratch, FileStates& files)
    : step_(step), scratch_(scratch), real_step_folder_(scratch / "steps"), files_(files) {
  std::string given = join(step.command, " ");
  for (const auto& [name, value] : step.env) given += value;
  if (names_own_cpu(given)) ask(asks::cpu, {});
}

/// A path from the step's own folder stays relative, and so is judged in the folder of the call.
std::string Recorder::name_of(const Access& access) const {
  const bool is_as_given = access.folder.empty() || access.folder == step_.folder.native();
  std::string path = is_as_given ? access.path : (fs::path(access.folder) / access.path).string();
  if (path.starts_with(real_step_folder_)) path.replace(0, real_step_folder_.size(), step_folder);
  // One name for a file that a compiler writes by one path and reads by another.
  for (const std::string& here : {step_.folder.string() + '/', std::string("./")}) {
    if (path.starts_with(here) && path.find_first_not_of('/', here.size()) == here.size())
      path.erase(0, here.size());
  }
  return path;
}

bool Recorder::is_no_input(const std::string& path) const {
  // The launcher itself runs only to start the real compiler.
  static const std::string launcher = own_program();
  return path == "." || path == step_folder || path == scratch_ || path == launcher ||
         contains(step_.inputs, path) || (!is_step_file(path) && tells_nothing(path));
}

void Recorder::doubt(const std::string& cause) {
  if (trace_.doubt.empty()) trace_.doubt = cause;
}

bool Recorder::is_absent(const std::string& folder) {
  const auto [entry, is_new] = absent_folders_.try_emplace(folder);
  if (is_new && !folder.empty() && !folder.starts_with("/proc/"))
    entry->second = files_.answer_to(asks::link + folder) == FileState::absent;
  return entry->second;
}

const FileState& Recorder::ask(char question, const std::string& path) {
  if (const auto known = states_.find(question + path); known != states_.end())
    return known->second;
  // A folder that is absent answers for all that a compiler seeks in it, which is most of a trace.
  if (const std::string folder = path.substr(0, path.rfind('/'));
      folder != path && is_absent(folder)) {
    const FileState& state = ask(asks::content, folder);
    if (state.answer == FileState::absent) return state;
  }
  const FileState& state = states_[question + path] = files_.state_of(question + path);
  // These are other files for each process.
  const bool is_elusive = (path.starts_with("/proc/") || path.starts_with("/dev/")) &&
                          !is_step_file(path) && !path.starts_with("/dev/shm/");
  if (state.answer == FileState::special || is_elusive) doubt("it uses " + path);
  trace_.reads_clock = trace_.reads_clock || state.names_clock;
  if (state.names_cpu) ask(asks::cpu, {});
  return state;
}

void Recorder::note_write(Access::Kind kind, const std::string& path) {
  std::error_code error;
  const fs::file_status before = fs::symlink_status(path, error);
  if (kind == Access::Kind::remove) {
    if (fs::exists(before)) removed_.insert(path);
  } else if (kind == Access::Kind::change) {
    if (ask(asks::content, path).answer != "folder") doubt("it makes or changes " + path);
  } else {
    // What it keeps of a file, or has read of it, is an input. That is sound only while it is
    // absent.
    if (kind == Access::Kind::update) opened_.insert(path);
    if (opened_.contains(path) && ask(asks::content, path).answer != FileState::absent)
      doubt("it changes " + path);
    if (fs::exists(before) && !fs::is_regular_file(before)) doubt("it writes to " + path);
    trace_.written.insert(path);
  }
}

void Recorder::note(const Access& access) {
  using enum Access::Kind;
  if (access.kind == unknown) return doubt(access.path);
  const std::string path = name_of(access);
  if (is_no_input(path) || trace_.written.contains(path)) return;
  // Programs read these links to learn the names of files that they have opened.
  if (access.kind == look_at_link && path.starts_with("/proc/") && !is_step_file(path)) return;
  // nvcc looks there for its own files, to remove them.
  if (access.kind == list &&
      path == (step_.env.contains("TMPDIR") ? step_.env.at("TMPDIR") : "/tmp"))
    return;
  if (path == "/proc/cpuinfo") {
    ask(asks::cpu, {});
  } else if (access.kind == look_at_link || access.kind == list) {
    ask(access.kind == list ? asks::names : asks::link, path);
  } else if (access.kind == read || access.kind == run || access.kind == look) {
    if (access.kind != look) opened_.insert(path);
    if (ask(asks::content, path).answer != FileState::absent && access.kind == run)
      trace_.programs.insert(path);
  } else {
    note_write(access.kind, path);
  }
}

Trace Recorder::finish() {
  for (const auto& [question, before] : states_) {
    const std::string path = question.substr(1);
    if (trace_.written.contains(path)) {
      // Compilers look at their output before they replace it.
      if (opened_.contains(path)) trace_.answers[question] = before.answer;
      continue;
    }
    const FileState after = files_.state_of(question);
    if (after.answer != before.answer || after.stamp != before.stamp)
      doubt(path + " changed while it was compiled");
    trace_.answers[question] = before.answer;
  }
  const auto is_gone = [](const std::string& path) {
    return !fs::exists(fs::symlink_status(path));
  };
  for (const std::string& path : removed_) {
    if (is_gone(path)) doubt("it removes " + path);
  }
  std::erase_if(trace_.written, is_gone);
  return std::move(trace_);
}

}  // namespace wheelgrid
