#include "agent/compile/file_states.hpp"

#include <elf.h>
#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <ctime>
#include <set>

#include "agent/compile/packing.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

namespace wheelgrid {
namespace {

constexpr off_t large_file = 1 << 20;

bool holds(std::string_view text, std::string_view word) {
  return ::memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
}

std::string stamp_of(const struct stat& status) {
  return std::to_string(status.st_dev) + '-' + std::to_string(status.st_ino) + '-' +
         std::to_string(status.st_size) + '-' + std::to_string(status.st_mtim.tv_sec) + '.' +
         std::to_string(status.st_mtim.tv_nsec);
}

/// Names the content for as long as it stays. Empty for a file so new that a further write might
/// leave its times as they are.
std::string identity_of(const struct stat& status) {
  if (status.st_ctim.tv_sec + 2 > std::time(nullptr)) return {};
  return stamp_of(status) + '-' + std::to_string(status.st_ctim.tv_sec) + '.' +
         std::to_string(status.st_ctim.tv_nsec);
}

FileState read_state(const std::string& path, const struct stat& status, bool searches) {
  FileState state{.stamp = stamp_of(status)};
  Sha256 hash;
  hash.update((status.st_mode & S_IXUSR) != 0 ? "x" : "-");
  // A word may lie across two pieces.
  constexpr std::size_t overlap = 16;
  std::string text;
  File(path, O_RDONLY).read([&](std::string_view piece) {
    hash.update(piece);
    // Every compiler has these words in it.
    if (text.empty() && piece.starts_with(ELFMAG)) searches = false;
    if (!searches) return;
    text.erase(0, text.size() - std::min(text.size(), overlap)) += piece;
    state.names_clock = state.names_clock || holds(text, "__DATE__") || holds(text, "__TIME__") ||
                        holds(text, "__TIMESTAMP__");
    state.names_cpu = state.names_cpu || names_own_cpu(text);
  });
  state.answer = hash.finish();
  return state;
}

std::string describe_cpu() {
  std::set<std::string> lines;
  for (const std::string& line : tokens(read_file("/proc/cpuinfo"), "\n")) {
    if (matches_any(line, {"vendor*", "cpu family*", "model*", "cache size*", "flags*", "Features*",
                           "CPU *"}))
      lines.insert(line);
  }
  return sha256(pack({lines.begin(), lines.end()}));
}

std::string describe_folder(const std::string& path) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path))
    names.insert(entry.path().filename().string() + (entry.is_directory() ? "/" : ""));
  return sha256(pack({names.begin(), names.end()}));
}

}  // namespace

bool names_own_cpu(std::string_view text) {
  return holds(text, "=native") &&
         (holds(text, "arch=native") || holds(text, "cpu=native") || holds(text, "tune=native"));
}

FileState FileStates::content_of(const std::string& path, const struct stat& status,
                                 bool searches) {
  const std::string identity = identity_of(status);
  if (identity.empty()) return read_state(path, status, searches);
  if (const std::scoped_lock lock(mutex_); known_.contains(identity)) return known_.at(identity);
  const bool is_large = status.st_size >= large_file;
  if (!is_large && !searches) return read_state(path, status, false);

  // A link, because one is written whole or not at all.
  std::error_code error;
  const std::string noted = is_large ? fs::read_symlink(memo_ / identity, error).string() : "";
  const FileState state = noted.size() > 2 ? FileState{noted.substr(2), stamp_of(status),
                                                       noted[0] == '1', noted[1] == '1'}
                                           : read_state(path, status, true);
  if (is_large && noted.empty()) {
    fs::create_symlink(
        std::string{state.names_clock ? '1' : '0', state.names_cpu ? '1' : '0'} + state.answer,
        memo_ / identity, error);
  }
  const std::scoped_lock lock(mutex_);
  return known_[identity] = state;
}

FileState FileStates::state_of(const std::string& question, bool searches) {
  const std::string path = question.substr(1);
  try {
    if (question[0] == asks::cpu) return {describe_cpu()};
    struct stat status{};
    if ((question[0] == asks::link ? ::lstat(path.c_str(), &status)
                                   : ::stat(path.c_str(), &status)) != 0)
      return {errno == ENOENT || errno == ENOTDIR ? FileState::absent
                                                  : "error " + std::to_string(errno)};
    if (S_ISLNK(status.st_mode)) return {"link " + fs::read_symlink(path).string()};
    if (S_ISDIR(status.st_mode))
      return {question[0] == asks::names ? describe_folder(path) : "folder"};
    if (!S_ISREG(status.st_mode)) return {FileState::special};
    return question[0] == asks::link ? FileState{"file"} : content_of(path, status, searches);
  } catch (const std::exception&) {
    return {FileState::special};
  }
}

FileState FileStates::state_of(const std::string& question) { return state_of(question, true); }

std::string FileStates::answer_to(const std::string& question) {
  return state_of(question, false).answer;
}

}  // namespace wheelgrid
