#include "job/toolchain/probe.hpp"

#include <fmt/core.h>

#include "model/format/locks.hpp"

namespace wheelgrid {

std::string probe_root(const LockRequest& request, EnvironmentLock environment) {
  environment.layers.clear();
  const Recipe& recipe = request.recipe;
  const std::string question =
      fmt::format("probe\n{}\n{}\n{} {} {} {} {}", behaviour::job, serialize(environment),
                  recipe.target.python.name(), recipe.target.compiler.name(),
                  recipe.target.accel.name(), recipe.max_gcc, recipe.max_clang);
  const auto ask = [&] { return request.probe(environment); };
  return environment.image ? request.locks.get(question, ask) : request.locks.once(question, ask);
}

std::string probed_version(const std::string& tools, const std::string& tool) {
  for (const std::string& line : tokens(tools, "\n")) {
    if (const Strings words = tokens(line); words.size() > 1 && words[0] == tool) return words[1];
  }
  return {};
}

}  // namespace wheelgrid
