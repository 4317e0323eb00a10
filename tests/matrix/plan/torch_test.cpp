#include "matrix/plan/plan.hpp"
#include "support/matrix_fixture.hpp"

namespace wheelgrid {
namespace {

class TorchAxisTest : public MatrixFixture {
 protected:
  static std::string cell(const std::string& torch, const std::string& accel,
                          const std::string& more = {}) {
    return "schema = 2\n[matrix]\narch = 'x86'\ntorch = '" + torch + "'\naccel = '" + accel +
           "'\n" + more;
  }
  Recipe recipe(const std::string& text) { return make_plan(load(text)).builds.at(0).recipe; }
  std::string source(const std::string& torch, const std::string& accel) {
    const Requirement found = recipe(cell(torch, accel)).requirements.at(0);
    return found.spec + ' ' + replace_all(found.index, "https://download.pytorch.org/whl", "");
  }
};

TEST_F(TorchAxisTest, EachCellGetsTheBuildForItsToolkit) {
  EXPECT_EQ(source("2.11", "cu126"), "torch==2.11.* /cu126");
  EXPECT_EQ(source("2.11", "cu130"), "torch==2.11.* ");
  EXPECT_EQ(source("2.9.1", "cpu"), "torch==2.9.1 /cpu");
  EXPECT_EQ(source("2.6", "rocm6.2"), "torch==2.6.* /rocm6.2.4");
  EXPECT_EQ(source("nightly", "cu128"), "torch /nightly/cu128");
  EXPECT_EQ(source("2.40", "cu130"), "torch==2.40.* /cu130");
  request.env["WHEELGRID_TORCH_INDEX"] = "http://127.0.0.1:1/whl";
  EXPECT_EQ(source("2.11", "cu130"), "torch==2.11.* http://127.0.0.1:1/whl/cu130");
}

TEST_F(TorchAxisTest, WhatDoesNotExistIsRefusedWithTheNearestThatDoes) {
  EXPECT_THAT(errors(cell("2.7.1", "cu130")), HasSubstr("torch 2.7.1 has no build for cu130"));
  EXPECT_THAT(errors(cell("2.7.1", "cu130")), HasSubstr("nearest torch for this cell is 2.9"));
  EXPECT_THAT(errors(cell("2.9", "cpu", "python = '3.9'")), HasSubstr("this cell is 2.8"));
  EXPECT_THAT(errors(cell("latest", "cpu")), HasSubstr("no version of torch"));
}

TEST_F(TorchAxisTest, TheCompilerIsOneThatTorchAccepts) {
  EXPECT_EQ(recipe(cell("2.9", "cu128")).max_gcc, 14);
  EXPECT_EQ(recipe(cell("2.11", "cu128")).max_gcc, 13);
  EXPECT_EQ(recipe(cell("2.11", "cu126")).max_clang, 17);
  EXPECT_THAT(errors(cell("2.11", "cu128", "compiler = 'gcc14'")), HasSubstr("refuses gcc"));
}

TEST_F(TorchAxisTest, InTheFirstSchemaItIsAnAxisLikeAnyOther) {
  EXPECT_THAT(recipe("matrix = { torch = 'mine', accel = 'cu130' }").requirements, IsEmpty());
}

}  // namespace
}  // namespace wheelgrid
