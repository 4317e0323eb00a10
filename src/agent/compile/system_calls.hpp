#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <vector>

#include "agent/compile/watch.hpp"

namespace wheelgrid {

/// A seccomp filter that stops at each call that names a file, and at each that is newer than this
/// program.
std::vector<sock_filter> filter_for_file_calls();

/// What a process that this filter has stopped is about to do.
std::vector<Access> accesses_of_call(pid_t process);

/// The program and the loader, which the kernel has opened for a process that has just started one.
std::vector<Access> accesses_of_exec(pid_t process);

}  // namespace wheelgrid
