#pragma once

#include "agent/compile/pool.hpp"
#include "agent/compile/preprocessed.hpp"
#include "agent/compile/step_cache.hpp"
#include "base/host.hpp"

namespace wheelgrid {

/// What one call of a compiler works with.
struct CompileContext {
  Variables env;
  fs::path scratch;                  // A folder of its own.
  const StepCache* cache = nullptr;  // Null for none.
  CorePool pool;
  Places places;
};

struct Compiled {
  int exit_code = 0;
  bool is_hit = false;
  std::string reason;  // For the hit, or for the compile.
};

// Each of these takes the whole command, the compiler first, and writes what that would write.

/// Runs it as it is, on a core of the pool.
Compiled compile_plainly(const Strings& command, const CompileContext& context, std::string reason);
/// Looks for the object of a C or C++ file by what the preprocessor makes of that.
Compiled compile_host(const Strings& command, const CompileContext& context);
/// Runs the steps of nvcc itself: each target's side by side, and each cached.
Compiled compile_cuda(const Strings& command, const CompileContext& context);
/// The same for clang's passes over a HIP file. Whatever else it offloads is compiled plainly.
/// `depfile`, if any, gets the headers of every pass.
Compiled compile_hip(const Strings& command, const std::string& depfile,
                     const CompileContext& context);

}  // namespace wheelgrid
