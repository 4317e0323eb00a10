#pragma once

#include "agent/session.hpp"

namespace wheelgrid {

/// Puts the cell's Python, compiler and GPU toolkit in force, and checks that they are the cell's.
class Activation {
 public:
  /// Makes a writable virtual environment of this job alone, which sees a build's shared, read-only
  /// requirements. Those of a test are in it already.
  explicit Activation(Session& session);

  /// Lets compilers and build systems find `build.packages`, and the CUDA headers in wheels.
  void use_libraries();
  /// Call it again after a hook, which may have installed a compiler or a toolkit.
  void use_toolchain();
  void use_repair_tools();
  /// Refuses the job unless its compiler and toolkit are the promised ones.
  void check() const;

  [[nodiscard]] fs::path python() const { return venv_ / "bin/python"; }
  [[nodiscard]] const fs::path& toolkit() const { return toolkit_; }

 private:
  void make_venv();
  void use_compiler();
  void use_toolkit();

  Session& session_;
  const Promise& promise_;
  const Tools& tools_;
  std::string root_path_;
  fs::path venv_;
  fs::path toolkit_;
};

/// Whether a compiler that says `found` of itself, such as "gcc 12", keeps the promise. None does,
/// for a cell that may well be pure Python.
bool keeps_promise(const std::string& found, const Promise& promise);

}  // namespace wheelgrid
