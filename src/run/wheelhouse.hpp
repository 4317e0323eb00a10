#pragma once

#include <string>
#include <vector>

#include "model/records.hpp"
#include "store/blobs.hpp"

namespace wheelgrid {

/// The output folder: `<cell>/<file>`, with a SHA256SUMS in each cell's folder and one over all.
class Wheelhouse {
 public:
  /// Creates the folder.
  Wheelhouse(fs::path folder, const Blobs& blobs);

  /// Makes the cell's folder hold these files, and none that an earlier run left, since a stale
  /// wheel is worse than none. Files that wheelgrid did not put there stay.
  void place(const std::string& cell, const std::vector<Artifact>& artifacts) const;
  void write_summary() const;

 private:
  fs::path folder_;
  const Blobs& blobs_;
};

}  // namespace wheelgrid
