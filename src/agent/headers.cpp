#include "agent/headers.hpp"

#include <utime.h>

#include "agent/compile/compile.hpp"
#include "base/owned.hpp"

namespace wheelgrid {
namespace {

/// Each Python includes these in an order of its own, which alone would keep all texts apart.
constexpr const char* libc_headers =
    "assert.h ctype.h errno.h inttypes.h limits.h math.h pthread.h stdarg.h stddef.h stdio.h "
    "stdlib.h string.h sys/stat.h sys/time.h sys/types.h time.h unistd.h wchar.h";

bool may_be_header(const std::string& name) {
  return !contains(name, '.') || matches_any(name, {"*.[hH]", "*.h[hpx+]*", "*.cuh", "*.in[cl]",
                                                    "*.def", "*.[it]pp", "*.tcc"});
}

}  // namespace

void date_headers(const fs::path& folder) {
  constexpr std::time_t year_1981 = 347'155'200;
  constexpr std::size_t thirty_years = 946'080'000;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_regular_file() || !may_be_header(entry.path().filename()))
      continue;
    // A build and a test lay their packages out differently, as hard links to the same files.
    constexpr std::string_view packages = "/site-packages/";
    std::string name = entry.path().lexically_relative(folder);
    if (const std::size_t at = name.rfind(packages); at != std::string::npos)
      name.erase(0, at + packages.size());
    const std::size_t hash = std::hash<std::string>()(name);
    const utimbuf times{year_1981, year_1981 + static_cast<std::time_t>(hash % thirty_years)};
    // A hard link into uv's cache may be another user's, who has done the same.
    ::utime(entry.path().c_str(), &times);
  }
}

void share_python_headers(const fs::path& own, const fs::path& shared) {
  fs::copy(own, shared, fs::copy_options::recursive);
  const Owned header = Owned::requested(shared / "Python.h");
  if (!fs::exists(header.path())) return;
  // pyconfig.h chooses what the C library declares.
  std::string text = std::string("#if defined ") + same_libc_macro +
                     " && !defined Py_PYTHON_H\n#include \"pyconfig.h\"\n";
  for (const std::string& name : tokens(libc_headers)) text += "#include <" + name + ">\n";
  text += "#endif\n#line 1\n" + read_file(header.path());
  header.remove();
  header.write(text);
}

}  // namespace wheelgrid
