#include "model/compiles.hpp"

#include <algorithm>

namespace wheelgrid {

void CompileCounts::add(const CompileCounts& more) {
  hits += more.hits;
  misses += more.misses;
  uncached += more.uncached;
  if (more.files.empty()) return;
  files.insert(files.end(), more.files.begin(), more.files.end());
  std::stable_sort(files.begin(), files.end(), [](const FileCompile& a, const FileCompile& b) {
    return a.seconds > b.seconds;
  });
}

}  // namespace wheelgrid
