#pragma once

#include "base/files.hpp"

namespace wheelgrid {

/// An empty field leaves that part of the name as it is.
struct StampOptions {
  std::string version;
  std::string local;
  std::string build_tag;
  std::string platform_tag;
  std::string out;  // The folder to write to; empty for the wheel's.
  bool force = false;
};

/// Copies a wheel under another version or tag, and returns the path of the copy.
fs::path stamp_copy(const fs::path& wheel, const StampOptions& wanted);

}  // namespace wheelgrid
