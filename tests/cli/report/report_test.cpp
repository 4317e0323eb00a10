#include <nlohmann/json.hpp>

#include "cli/report/json_report.hpp"
#include "cli/report/page.hpp"
#include "cli/report/text_report.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class ReportTest : public ProjectTest {
 protected:
  ReportTest() {
    matrix(
        "matrix.n = ['good', '<b> 1', '<b> 2']\noverride = [{ unless.n = 'good', build.before = "
        "'echo <img>; false' }]");
    report = build();
  }

  RunReport report;
};

TEST_F(ReportTest, OneCauseIsOneMessageWithACommandThatRetriesItsCells) {
  const std::string text = run_text(report, "out", {"wheelgrid", "build", ""}, false);
  EXPECT_THAT(text, HasSubstr("| <img>"));
  EXPECT_THAT(text, HasSubstr("retry: wheelgrid build '<b> 1' '<b> 2'\n"));
  EXPECT_EQ(text.find("retry:"), text.rfind("retry:"));
  EXPECT_THAT(text, HasSubstr(file_of(report).sha256.substr(0, 16)));
}

TEST_F(ReportTest, APageShowsUsersTextAsText) {
  const std::string html = html_page(
      make_page(report.run, recorded_cells(store->history(), report.run.id), store->history()));
  EXPECT_TRUE(is_html_page(html));
  EXPECT_THAT(html, HasSubstr("&lt;img&gt;"));
  EXPECT_THAT(html, Not(HasSubstr("<b> 1")));
}

TEST_F(ReportTest, JsonKeepsTheFieldsOfTheFirstRelease) {
  const auto cell = nlohmann::json::parse(run_json(report)).at("cells").at(1);
  for (const std::string& field :
       tokens("name axes status build_status test_status test_cached reason message hint "
              "optional seconds compiler_cache artifacts"))
    EXPECT_TRUE(cell.contains(field)) << field;
  EXPECT_EQ(cell.at("reason").get<std::string>(), "build");
}

}  // namespace
}  // namespace wheelgrid
