#include "model/compiles.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wheelgrid {

StepCost FileCompile::largest_step() const {
  return steps.empty() ? StepCost() : std::ranges::max(steps, {}, &StepCost::memory);
}

std::string CompileCounts::dropped_text() const {
  return "dropped " + join({dropped.begin(), dropped.end()}, " ") +
         ", which no card of build.gpu-archs needs";
}

void CompileCounts::add(const CompileCounts& more) {
  hits += more.hits;
  misses += more.misses;
  uncached += more.uncached;
  peak_memory = std::max(peak_memory, more.peak_memory);
  dropped.insert(more.dropped.begin(), more.dropped.end());
  if (more.files.empty()) return;
  files.insert(files.end(), more.files.begin(), more.files.end());
  std::stable_sort(files.begin(), files.end(), [](const FileCompile& a, const FileCompile& b) {
    return a.seconds > b.seconds;
  });
}

}  // namespace wheelgrid
