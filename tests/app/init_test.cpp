#include "app/init.hpp"

#include "plan/plan.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class InitTest : public ProjectTest {
 protected:
  InitTest() { fs::remove_all(path("project")); }

  void init(bool force = false) {
    init_project({.matrix = request, .source = path("project"), .force = force}, observer);
  }
};

TEST_F(InitTest, ItKeepsToTheProjectsPythonsAndBuildsAPureWheelOnce) {
  write("project/README", "");
  EXPECT_NE(error_text([&] { init(); }), "");
  for (const auto& [requirement, pythons] : Variables{
           {">=3.11, <3.13", "3.11 3.12"}, {">=3.14", "3.14"}, {"~=3.11,!=3.12.*", "3.11 3.13"}}) {
    write("project/python/pyproject.toml",
          "project = { name = 'a-b', requires-python = '" + requirement + "' }");
    init(true);
    const Plan plan = make_plan(load());
    Strings names;
    for (const PlannedCell& cell : plan.cells) names.push_back(cell.name);
    EXPECT_EQ(names, tokens(pythons));
    ASSERT_THAT(plan.builds, SizeIs(1));
    EXPECT_EQ(plan.builds[0].recipe.package, "python");
  }
}

}  // namespace
}  // namespace wheelgrid
