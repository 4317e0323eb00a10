#include "matrix/document.hpp"
#include "matrix/plan/plan.hpp"
#include "support/matrix_fixture.hpp"

namespace wheelgrid {
namespace {

/// The matrices under matrices/.
class ExamplesTest : public MatrixFixture {
 protected:
  Plan example(const std::string& name, const std::string& profile = {}) {
    request.file = folder / (name + ".toml");
    request.profile = profile;
    const Matrix matrix = load_matrix(request);
    EXPECT_THAT(matrix.warnings, IsEmpty()) << name << ' ' << profile;
    return make_plan(matrix);
  }

  static Strings column(const Plan& plan, std::string PlannedCell::* member) {
    Strings values;
    for (const PlannedCell& cell : plan.cells) values.push_back(cell.*member);
    return values;
  }

  const fs::path folder = WHEELGRID_TESTS "/../matrices";
};

TEST_F(ExamplesTest, EachPlansUnderEachOfItsProfiles) {
  for (const fs::path& file : entries_of(folder)) {
    if (file.extension() != ".toml") continue;
    Strings names = {""};
    const Value document = read_document(file);
    if (const Value* profiles = document.find("profile")) {
      for (const Value& profile : profiles->items) names.push_back(profile.key);
    }
    for (const std::string& name : names)
      EXPECT_THAT(
          make_plan(load_matrix({.file = file, .profile = name, .date = request.date})).cells,
          Not(IsEmpty()))
          << file << ' ' << name;
  }
}

TEST_F(ExamplesTest, NovasCells) {
  for (const auto& [profile, minors, variants] :
       {std::tuple("pr", "9", "cpu cuda11_8 cuda12_4 cuda12_6 rocm6_1 rocm6_2_4"),
        {"nightly", "9 10 11 12 13", "cpu cuda11_8 cuda12_4 cuda12_6 rocm6_1 rocm6_2_4"},
        {"release", "9 10 11 12", "cpu cuda11_8 cuda12_1 cuda12_4 rocm6_1 rocm6_2"}}) {
    Strings names;
    for (const std::string& minor : tokens(minors)) {
      for (const std::string& variant : tokens(variants))
        names.push_back("manywheel-py3_" + minor + '-' + variant);
    }
    const Plan plan = example("nova", profile);
    EXPECT_EQ(column(plan, &PlannedCell::name), names);
    EXPECT_EQ(plan.builds.at(1).recipe.image, "docker.io/pytorch/manylinux2_28-builder:cuda11.8");
    EXPECT_THAT(plan.builds[1].recipe.gpu_archs, Not(Contains("9.0a")));
    EXPECT_THAT(plan.builds.at(2).recipe.gpu_archs, Contains("9.0a"));
  }
}

}  // namespace
}  // namespace wheelgrid
