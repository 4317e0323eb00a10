#pragma once

#include <sys/stat.h>

#include <mutex>
#include <unordered_map>

#include "base/files.hpp"

namespace wheelgrid {

/// A question that a step has asked: one of these letters, and then a path.
namespace asks {
constexpr char content = 'c';  // What is there, after any links?
constexpr char link = 'l';     // Is it a link, and to what?
constexpr char names = 'n';    // What does the folder hold?
constexpr char cpu = 'm';      // Which CPU is this? It has no path.
}  // namespace asks

struct FileState {
  std::string answer;  // For a file, a digest of its content.
  std::string stamp;   // It changes with every write, even one that is undone.
  /// Text that asks for what no file holds: the time, or the machine's own CPU.
  bool names_clock = false;
  bool names_cpu = false;

  static constexpr const char* absent = "absent";
  static constexpr const char* special = "special";  // A device, a pipe or a socket.
};

/// Answers such questions about the files as they are now. Threads may share it.
class FileStates {
 public:
  /// The processes of one job remember the digests of large files in `memo`.
  explicit FileStates(fs::path memo) : memo_(std::move(memo)) {}

  FileState state_of(const std::string& question);
  /// The same answer, without the search of the text that only a new result needs.
  std::string answer_to(const std::string& question);

 private:
  FileState state_of(const std::string& question, bool searches);
  FileState content_of(const std::string& path, const struct stat& status, bool searches);

  fs::path memo_;
  std::mutex mutex_;  // Guards known_.
  std::unordered_map<std::string, FileState> known_;
};

/// Whether flags, or a file that could hold some, ask for the machine's own CPU.
bool names_own_cpu(std::string_view text);

}  // namespace wheelgrid
