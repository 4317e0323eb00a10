#pragma once

#include <optional>
#include <vector>

#include "agent/compile/command_line.hpp"
#include "agent/compile/dry_run.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// One program that nvcc would run. Its files are those in the folder of intermediate ones.
struct NvccStep {
  Strings command;
  std::string input;
  Strings outputs;  // Those that later steps read.
};

/// What `nvcc --dryrun` has printed for one file.
struct NvccPlan {
  struct Target {
    NvccStep cicc;
    std::vector<NvccStep> ptxas;
  };

  Variables variables;
  std::string messages;
  std::string depfile;
  std::string source;     // As an absolute path.
  std::string module_id;  // The file, which is for us to write.
  std::string stub;       // The output of a cicc that the host's half includes.

  std::vector<NvccStep> preprocessors;
  NvccStep cudafe;
  std::vector<Target> targets;
  NvccStep fatbinary;
  Strings host;
};

/// `folder` is the --keep-dir. A target's files get names that do not depend on the other targets.
NvccPlan parse_nvcc_plan(const std::string& dry_run, const std::string& folder);

/// The call with the flags that nvcc also takes from its variables and its files of options.
CommandLine with_hidden_flags(CommandLine line, const Variables& env);

}  // namespace wheelgrid
