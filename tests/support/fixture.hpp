#pragma once

#include <gmock/gmock.h>

#include <set>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/text.hpp"

namespace wheelgrid {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

/// A test with a folder of its own.
class FolderTest : public testing::Test {
 protected:
  [[nodiscard]] fs::path path(const fs::path& name) const { return folder_.path() / name; }

  void write(const fs::path& name, std::string_view text) const {
    fs::create_directories(path(name).parent_path());
    (folder_ / name).write(text);
  }

 private:
  TemporaryFolder folder_{fs::canonical(fs::temp_directory_path())};
};

/// What the user would read of the Error that `action` throws.
template <typename Action>
std::string error_text(const Action& action) {
  std::string text;
  try {
    action();
  } catch (const Error& error) {
    for (const Diagnostic& diagnostic : error.diagnostics()) text += render(diagnostic);
  }
  return text;
}

inline std::string text_of_files(const fs::path& folder) {
  std::set<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      files.insert(entry.path().string() + '\n' + read_file(entry.path()));
  }
  return join({files.begin(), files.end()}, "\n");
}

/// Gives a file other bytes, as a bad disk would.
inline void damage(const fs::path& file) {
  fs::permissions(file, fs::perms::owner_write, fs::perm_options::add);
  Owned::requested(file).write("rot");
}

}  // namespace wheelgrid
