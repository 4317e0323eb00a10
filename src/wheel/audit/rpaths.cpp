#include "wheel/audit/rpaths.hpp"

#include "wheel/audit/audit.hpp"
#include "wheel/audit/loader.hpp"

namespace wheelgrid {
namespace {

bool is_installed_elsewhere(const fs::path& path) {
  return path.begin()->string().ends_with(".data");
}

/// The RPATH from `library` to the wheel's file of this name. Empty if that would be a guess.
std::string rpath_to(const std::string& name, const Library& library, const WheelContents& wheel) {
  const fs::path origin = fs::path(library.path).parent_path();
  std::vector<fs::path> files;
  for (const Library& other : wheel.libraries) {
    if (other.file_name() != name) continue;
    if (fs::path(other.path).parent_path() == origin) return "$ORIGIN";
    files.emplace_back(other.path);
  }
  if (files.size() != 1 || is_installed_elsewhere(files[0]) || is_installed_elsewhere(library.path))
    return {};
  return "$ORIGIN/" + ("/" / files[0].parent_path()).lexically_relative("/" / origin).string();
}

}  // namespace

bool is_build_folder(const std::string& rpath) {
  return !rpath.starts_with("/usr/") &&
         matches_any(rpath, {"/wheelgrid*", "/*/wheelgrid/*", "/tmp*", "/home/*", "/root*",
                             "/project*", "/build*"});
}

std::map<std::string, Strings> repaired_rpaths(const WheelContents& wheel,
                                               const AuditSettings& settings) {
  const Loader loader(wheel, {});
  const Strings external = external_libraries(settings);
  std::map<std::string, Strings> changed;
  for (const Library& library : wheel.libraries) {
    Strings rpaths = library.rpaths;
    // auditwheel needs them to find what it bundles, and then drops them itself.
    if (!contains(settings.skip, "rpath") && missing_libraries(library, wheel, external).empty())
      std::erase_if(rpaths, is_build_folder);
    for (const Loader::Stray& stray : loader.load(library).strays) {
      const std::string rpath =
          stray.needed_by == &library ? rpath_to(stray.name, library, wheel) : "";
      // In front, so that a copy in a build folder is not bundled beside it.
      if (!rpath.empty() && !contains(rpaths, rpath)) rpaths.insert(rpaths.begin(), rpath);
    }
    if (rpaths != library.rpaths) changed[library.path] = rpaths;
  }
  return changed;
}

}  // namespace wheelgrid
