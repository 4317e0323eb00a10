#pragma once

#include <string>

#include "source/snapshot.hpp"

namespace wheelgrid {

/// What a first matrix file needs to know of a project. All of it is a guess.
struct ProjectTraits {
  std::string package = ".";  // The folder of its pyproject.toml or setup.py.
  std::string module;         // To import.
  std::string requires_python;
  bool compiles = false;
  bool has_cuda = false;
  bool has_hip = false;
  bool follows_force_cuda = false;
  std::string cuda_switch;  // The config setting that turns its CUDA code on.
  bool builds_on_torch = false;
  bool declares_torch = false;  // Among its build requirements.
};

/// Throws if the snapshot holds no Python project.
ProjectTraits detect_traits(const Snapshot& snapshot);

}  // namespace wheelgrid
