#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

// Which calls of a compiler may go through ccache, and how.
//
// By default ccache names a result by the preprocessor's output, which for CUDA and HIP shows one
// of several passes, and so it returns stale objects. Here it runs in depend mode alone, which
// hashes every file that any pass has read.

struct CompileCall {
  bool compiles = false;   // It has -c.
  bool is_counted = true;  // A build system's probe is not.
  std::string refusal;     // Why it cannot be cached, if so.
  std::string source;      // Without its folder.
  bool offloads = false;   // It has a pass for each GPU.
  std::string depfile;     // Where the caller wants its dependencies.
  bool lists_dependencies = false;

  [[nodiscard]] bool is_cached() const { return refusal.empty(); }
};

/// `folder` is where the compiler runs.
CompileCall classify_call(const Strings& arguments, const fs::path& folder);

/// clang names each HIP file by a hash of all its arguments, the paths of its outputs among them.
/// This gives it a name without those.
Strings with_stable_unit_id(Strings arguments, const fs::path& folder);

/// Where a job has its Python's headers, and a copy of them whose path is the same for all Pythons.
struct HeaderPaths {
  std::string python;
  std::string shared;
};

struct Rewritten {
  Strings arguments;
  Strings include_folders;
};

/// Makes equal compiles look equal, whatever the Python and the number of threads. New files of
/// options go into `scratch`.
Rewritten rewrite_arguments(const Strings& arguments, bool is_nvcc, const HeaderPaths& headers,
                            const fs::path& scratch);

/// What could make an include folder answer otherwise than last time. Empty for one that cannot
/// change without the toolchain changing.
std::string describe_include_folder(const std::string& folder, const fs::path& job);
/// Whether a file of this name could be included.
bool may_be_header(const std::string& name);

/// For `#pragma once`, gcc takes two files with the same text and time for one. So what it reads
/// would depend on the second in which each was installed. This gives each header under `folder` a
/// time that follows from its path.
void date_headers(const fs::path& folder);

}  // namespace wheelgrid
