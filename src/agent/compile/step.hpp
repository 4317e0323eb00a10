#pragma once

#include <stop_token>

#include "agent/compile/compile.hpp"
#include "agent/compile/python_use.hpp"

namespace wheelgrid {

struct Ran {
  int exit_code = 0;
  std::string messages;
};

/// Runs one program on a core of the pool. Throws Cancelled if `stop` fires before it starts.
Ran run_step(const Strings& command, const CompileContext& context,
             const std::stop_token& stop = {});

/// What tells a program from another of its name, given that the toolchain is the same.
std::string describe_program(const std::string& name, const CompileContext& context);

/// The result of the preprocessor.
struct Preprocessed {
  Preprocessed() = default;
  Preprocessed(std::string whole, const CompileContext& context);

  std::string text;
  Strings files;
  std::optional<PythonUse> python;  // If it includes a header of Python's.

  /// Whether it has line markers, and each of `files` is there.
  [[nodiscard]] bool names_real_files() const;
  [[nodiscard]] bool depends_on_python_at_most(PythonUse::Extent extent) const {
    return python && python->extent <= extent;
  }
};

/// The project's own files among those of `source`. A compiler that reads them, and not the
/// preprocessed text, sees other columns.
Strings project_texts(const Preprocessed& source, const Places& places);

/// The keys of one object: `exact` for this very text, and `shared`, if any, for all Pythons.
struct ObjectKeys {
  Strings exact;
  Strings shared;
};

/// Writes the object and repeats its messages, if the cache has it.
std::optional<Compiled> restore_object(const ObjectKeys& keys, const fs::path& output,
                                       const StepCache& cache);
/// Returns what to add to the reason for the compile.
std::string keep_object(const ObjectKeys& keys, const fs::path& output, const std::string& messages,
                        const StepCache& cache);

}  // namespace wheelgrid
