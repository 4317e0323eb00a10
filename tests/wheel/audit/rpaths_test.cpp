#include "wheel/audit/rpaths.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

/// What `a/m.so` gets, when it needs `libx.so` and the wheel has that in each of `folders`.
std::string rpath_of_module(const Strings& rpaths, const Strings& folders,
                            const AuditSettings& settings = {}) {
  WheelContents wheel;
  wheel.libraries = {
      {.path = "a/m.so", .machine = "x86_64", .needed = {"libx.so"}, .rpaths = rpaths}};
  for (const std::string& folder : folders)
    wheel.libraries.push_back({.path = folder + "libx.so", .machine = "x86_64"});
  const auto changed = repaired_rpaths(wheel, settings);
  return changed.empty() ? "unchanged" : join(changed.at("a/m.so"), ":");
}

TEST(RepairedRpaths, LeadToTheWheelsOwnLibraryUnlessThatIsAGuess) {
  EXPECT_EQ(rpath_of_module({}, {"b/lib/"}), "$ORIGIN/../b/lib");
  EXPECT_EQ(rpath_of_module({}, {""}), "$ORIGIN/..");
  EXPECT_EQ(rpath_of_module({}, {"b/", "c/", "a/"}), "$ORIGIN");
  EXPECT_EQ(rpath_of_module({}, {"cpu/", "cuda/"}), "unchanged");
  EXPECT_EQ(rpath_of_module({}, {"a-1.data/data/lib/"}), "unchanged");
  EXPECT_EQ(rpath_of_module({"$ORIGIN/../b"}, {"b/"}), "unchanged");
}

TEST(RepairedRpaths, KeepABuildFolderOnlyForWhatIsToBeBundled) {
  const Strings rpaths = {"/opt/wheelgrid/sdk/lib", "/usr/local/cuda/lib64"};
  EXPECT_EQ(rpath_of_module(rpaths, {"a/"}), "$ORIGIN:/usr/local/cuda/lib64");
  EXPECT_EQ(rpath_of_module(rpaths, {}, {.external = {"libx.so"}}), "/usr/local/cuda/lib64");
  EXPECT_EQ(rpath_of_module(rpaths, {}), "unchanged");
  EXPECT_EQ(rpath_of_module(rpaths, {}, {.external = {"libx.so"}, .skip = {"rpath"}}), "unchanged");
}

}  // namespace
}  // namespace wheelgrid
