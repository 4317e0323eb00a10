#pragma once

#include <string>
#include <vector>

namespace wheelgrid {

struct FileCompile {
  std::string file;
  std::string result;  // "hit", "miss" or "uncached"
  std::string reason;
  double seconds = 0;
};

/// How the compiler cache served a job.
struct CompileCounts {
  int hits = 0;
  int misses = 0;
  int uncached = 0;
  /// The slowest first. Hits for which no file and no flag had changed are only counted.
  std::vector<FileCompile> files;

  void add(const CompileCounts& more);
};

}  // namespace wheelgrid
