#pragma once

#include <initializer_list>
#include <vector>

#include "base/text.hpp"

namespace wheelgrid {

enum class Driver { gcc, clang, nvcc };

/// One option of a compiler with its value, or one file.
struct Flag {
  enum class Role {
    source,
    other_input,
    makes_object,  // And does not link.
    stop_early,    // Make no object.
    output,
    language,
    include_folder,
    preprocessor,  // It has done its work once the file is preprocessed.
    lists_dependencies,
    depfile,
    dependency_target,
    phony_dependencies,
    threads,
    options_file,
    gencode,
    gpu_architecture,
    gpu_code,
    offload_arch,
    unit_id,
    code,  // It means the same for preprocessed text as for the source.
    /// With this, running the compiler's steps one by one would not do what the compiler does.
    whole_call,
    unknown,
  };

  Role role = Role::unknown;
  std::string name;
  std::string value;
  Strings words;  // As they were given.

  /// Keeps the spelling.
  void set_value(const std::string& new_value);
};

using Roles = std::initializer_list<Flag::Role>;

/// A call of a compiler, read by the one table of flags. No cache key rests on that table: it only
/// decides how a call is split into steps.
struct CommandLine {
  CommandLine(Driver of, const Strings& command);

  Driver driver;
  std::string program;
  std::vector<Flag> flags;

  /// The last one, or null.
  [[nodiscard]] const Flag* find(Roles roles) const;
  [[nodiscard]] bool has(Flag::Role role) const { return find({role}) != nullptr; }
  /// Of the last one; empty if there is none.
  [[nodiscard]] std::string value(Flag::Role role) const;
  /// Whether the first word of any flag matches.
  [[nodiscard]] bool has_word(std::initializer_list<const char*> globs) const;
  /// Whether it has a pass for a GPU.
  [[nodiscard]] bool offloads() const;

  [[nodiscard]] Strings command() const;
  [[nodiscard]] CommandLine without(Roles roles) const;
  /// Without all that only the preprocessor needs, and without its input and output.
  [[nodiscard]] CommandLine after_preprocessor() const;
};

}  // namespace wheelgrid
