#include "store/source/identity.hpp"

#include <regex>

#include "base/sha256.hpp"
#include "store/source/git.hpp"

namespace wheelgrid {

std::string project_identity(const fs::path& source, const std::stop_token& stop) {
  fs::path folder = fs::weakly_canonical(source);
  std::string archive;
  if (fs::is_regular_file(source)) {
    archive = std::regex_replace(folder.filename().string(), std::regex("-v?[0-9].*"), "");
    folder = folder.parent_path();
  }
  const Git git(folder, stop);
  if (!fs::is_directory(folder) || !git.covers_folder())
    return sha256(folder.string() + '\n' + archive);
  // CI puts a new token into the URL for each run.
  const std::string repository =
      std::regex_replace(git.repository(), std::regex("://[^/]*@"), "://");
  return sha256(join({repository, folder.lexically_relative(git.top()), archive}, "\n"));
}

}  // namespace wheelgrid
