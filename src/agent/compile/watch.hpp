#pragma once

#include <functional>

#include "base/spawn.hpp"

namespace wheelgrid {

/// One thing that a watched program is about to ask of the kernel.
struct Access {
  enum class Kind {
    read,
    run,
    look,          // Asks whether it is there, following links.
    look_at_link,  // The same, without following the last.
    list,
    create,  // Writes it from the start.
    update,  // Writes to it, and keeps what it holds.
    remove,
    change,   // Any other change, such as a new folder or mode.
    unknown,  // Nothing that a path can describe. `path` says what it was.
  };

  Kind kind;
  std::string path;
  std::string folder;  // What a relative path starts from.
};

struct Watched {
  int exit_code = 0;
  std::uint64_t peak_memory = 0;  // Of its largest process.
  bool was_killed = false;        // One of its processes was, as happens when memory runs out.
};

/// Runs a program, and stops it and all its descendants before each call that names a file. It uses
/// ptrace, with a seccomp filter so that other calls cost nothing. Where the kernel refuses either,
/// the program still runs, and `on_access` hears of one unknown access.
Watched run_watched(const Child& child, const std::function<void(const Access&)>& on_access,
                    const std::stop_token& stop = {});

}  // namespace wheelgrid
