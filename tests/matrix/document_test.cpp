#include "matrix/document.hpp"

#include "matrix/plan/plan.hpp"
#include "support/matrix_fixture.hpp"

namespace wheelgrid {
namespace {

using DocumentTest = MatrixFixture;

TEST_F(DocumentTest, AFileAsPeopleSaveItGivesTheCleanPlan) {
  const std::string clean =
      "# für alle\n[matrix]\npython = ['3.12']\naccel = ['cu126']\n[build]\n"
      "gpu-archs = ['9.0+PTX']\nbefore = \"\"\"\none\ntwo\"\"\"\n";
  const auto plan_of = [&](const std::string& text) {
    const Plan plan = make_plan(load(text));
    return plan.cells.at(0).name + ' ' + plan.builds.at(0).id;
  };
  const std::string sloppy = replace_all(
      replace_all(replace_all(clean, "cu126", " CU126 "), "+PTX", "+ptx "), "3.12", "3.12 ");
  const std::string lone_strings = replace_all(replace_all(clean, "['", "'"), "']", "'");
  for (const std::string& saved :
       {"\xef\xbb\xbf" + clean, replace_all(clean, "\n", "\r\n"), sloppy, lone_strings})
    EXPECT_EQ(plan_of(saved), plan_of(clean)) << saved;
}

TEST_F(DocumentTest, AnAmbiguousFileIsRefusedWithTheRemedy) {
  for (const auto& [saved, remedy] : Variables{
           {std::string("\xff\xfe#\0", 4), "save it as UTF-8"},
           {"# f\xfcr alle", "save it as UTF-8"},
           {"matrix.cuda = ['12.4', '12.6']", R"(write accel = ["cuda12.4", "cuda12.6"])"},
           {"matrix.python-version = ['3.11']", R"(write python = ["3.11"])"},
           {"[Matrix]\npython = '3.12'", R"(did you mean "matrix")"},
           {"vars.a = " + std::string(100, '[') + std::string(100, ']'), "nested over 64 deep"}})
    EXPECT_THAT(errors(saved), HasSubstr(remedy));
}

}  // namespace
}  // namespace wheelgrid
