#include "support/matrix_fixture.hpp"

namespace wheelgrid {
namespace {

using MatrixTest = MatrixFixture;

TEST_F(MatrixTest, CellsFollowTheOrderOfTheFile) {
  EXPECT_THAT(names(R"(
    [matrix]
    python = ["3.12", "3.13t"]
    accel = ["cpu", "cu126"])"),
              ElementsAre("3.12-cpu", "3.12-cu126", "3.13t-cpu", "3.13t-cu126"));
}

TEST_F(MatrixTest, SpellingsOfOneValueMatchEachOther) {
  EXPECT_THAT(names(R"(
    [matrix]
    arch = ["x86", "ARM64 "]
    accel = ["cuda12.6.3", "cu124", "rocm6.1"]
    exclude = [{ arch = "aarch64", accel = ["cuda12.4", "rocm*"] }, { arch = "amd64", accel = "cu126" }])"),
              ElementsAre("x86-cu124", "x86-rocm6.1", "arm64-cuda12.6.3"));
}

TEST_F(MatrixTest, IncludedRowsTakeDefaultsThenFirstBuiltInValues) {
  EXPECT_THAT(names(R"(
    cell.name = "${{ python }}_${{ torch }}_${{ gpu }}"
    [matrix]
    python = ["3.10"]
    torch = ["2.6"]
    defaults = { gpu = "T4" }
    include = [{ gpu = "A10" }, { python = "3.13", torch = "2.9" }])"),
              ElementsAre("3.10_2.6_T4", "3.10__A10", "3.13_2.9_T4"));
  EXPECT_THAT(names(R"(matrix.include = [{ accel = "cu126", shard = 1 }, { accel = "cpu" }])"),
              ElementsAre("cu126-1", "cpu"));
}

TEST_F(MatrixTest, LaterOverridesWinTablesMergeAndBlanksUnset) {
  const Matrix matrix = load(R"(
    matrix.accel = ["cpu", "cu126"]
    [build]
    image = "base"
    packages = ["a", "b"]
    env = { KEPT = "1", CHANGED = "1", DROPPED = "1" }
    [[override]]
    when = { accel = "cu*" }
    build = { packages = ["c"], env = { CHANGED = 2, DROPPED = "" }, image = "first" }
    [[override]]
    unless = { accel = "cpu" }
    build.image = "")");
  const Recipe& cuda = matrix.cells[1].build.recipe;
  EXPECT_EQ(matrix.cells[0].build.recipe.image, "base");
  EXPECT_EQ(cuda.image, "");
  EXPECT_THAT(cuda.packages, ElementsAre("c"));
  EXPECT_EQ(cuda.env, (Variables{{"CHANGED", "2"}, {"KEPT", "1"}}));
}

TEST_F(MatrixTest, AProfileReplacesAxesAndAppendsOverrides) {
  request.profile = "pr";
  const Matrix matrix = load(R"(
    [matrix]
    python = ["3.11", "3.12"]
    compiler = ["gcc", "clang"]
    [[override]]
    build.env = { A = "file", B = "file" }
    [profile.pr]
    matrix = { python = ["3.10"], compiler = [] }
    [[profile.pr.override]]
    build.env.B = "profile")");
  ASSERT_EQ(matrix.cells.size(), 1U);
  EXPECT_EQ(matrix.cells[0].name, "3.10");
  EXPECT_EQ(matrix.cells[0].build.recipe.env, (Variables{{"A", "file"}, {"B", "profile"}}));
}

TEST_F(MatrixTest, TheCommandLineSelectsAndWinsOverOverrides) {
  request.assignments = {"build.gpu-archs=8.6", "matrix.python=3.10", "build.before=[ -f x ]"};
  request.only = {"accel=cu124,cuda12.6"};
  request.names = {"*126"};
  const Matrix matrix = load(R"(
    matrix = { python = ["3.12"], accel = ["cpu", "cu124", "cu126"] }
    override = [{ build.gpu-archs = ["7.5"] }])");
  ASSERT_EQ(matrix.cells.size(), 1U);
  EXPECT_EQ(matrix.cells[0].name, "3.10-cu126");
  EXPECT_THAT(matrix.cells[0].build.recipe.gpu_archs, ElementsAre("8.6"));
  EXPECT_EQ(matrix.cells[0].build.recipe.before, "[ -f x ]");
}

TEST_F(MatrixTest, TemplatesSeeEveryNameAndKeepTypes) {
  request.env = {{"WHO", "${{ not.expanded }}"}, {"UNREAD", "x"}};
  const Matrix matrix = load(R"(
    matrix = { accel = ["cuda12.8.1"], online = [true] }
    vars = { archs = ["8.0", "9.0a"], tag = "${{ accel.tag }}" }
    release = { channel = "nightly", version = "${{ project.version | parts(2) }}" }
    [build]
    network = "${{ online }}"
    gpu-archs = ["7.5", "${{ vars.archs }}"]
    env.A = "${{ accel.kind }} ${{ accel.version | parts(2) }} ${{ vars.tag }} ${{ python }}"
    env.B = "${{ gpu-archs | replace('.', '') | join(',') }} ${{ 'Q}}' | lower }}"
    env.C = "${{ run.date }} ${{ release.channel }} ${{ env.NONE | default(7) }} ${{ env.WHO }}")");
  const Recipe& recipe = matrix.cells[0].build.recipe;
  EXPECT_TRUE(recipe.network);
  EXPECT_EQ(recipe.env.at("A"), "cuda 12.8 cu128 3.12");
  EXPECT_EQ(recipe.env.at("B"), "75,80,90a q}}");
  EXPECT_EQ(recipe.env.at("C"), "20261225 nightly 7 ${{ not.expanded }}");
  EXPECT_EQ(matrix.env_read.size(), 1U);
}

TEST_F(MatrixTest, AnErrorShowsThePlaceTheSourceAndTheRemedy) {
  EXPECT_THAT(errors("[matrix]\npython = [3.10, \"3.12\"]\n"),
              HasSubstr("wheelgrid.toml:2:11: error: 3.10 must be a string\n"
                        "  2 | python = [3.10, \"3.12\"]\n"
                        "    |           ^\n"
                        "hint: write \"3.10\""));
}

TEST_F(MatrixTest, AllFaultsComeAtOnceAndEachOnlyOnce) {
  const std::string text = errors(R"(
    matrix = { accel = ["cpu", "cu126", "cuda"], torch = [2.10] }
    build = { imgae = "x", timeout = 5, env.A = "${{ tortch }}", env.B = "${{ torch | upper }}" }
    override = [{ when = { acel = "cpu" } }]
    profile.unused.test.comand = "x")");
  for (const char* expected :
       {"\"cuda\" is not an accelerator", "write \"2.10\"", "mean \"image\"", "not a duration",
        "mean \"torch\"", "unknown filter \"upper\"", "mean \"accel\"", "mean \"command\""}) {
    EXPECT_THAT(text, HasSubstr(expected));
  }
  EXPECT_EQ(text.size() - replace_all(text, "error:", "error").size(), 8U) << text;
}

TEST_F(MatrixTest, RefusesWhatCannotBeMeant) {
  request.env = {{"TOKEN", "x"}};
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"[matrix", "invalid TOML"},
      {"schema\u00a0= 1", "no-break space"},
      {"schema = 1\r[matrix]\r", "CR alone"},
      {"schema = 3", "schema 3 is not known"},
      {"matrix.n = [1, 2]\ncell.name = 'x'", "two cells are named \"x\""},
      {"cell.name = '../x'", "cannot be named"},
      {"project.package = 'a/../..'", "leads out"},
      {"matrix = { n = [1], exclude = [{ n = 1 }] }", "no cell is selected"},
      {"vars = { a = '${{ vars.b }}', b = '${{ vars.a }}' }", "depends on itself"},
      {"build.env.V = '${{ project.version }}'", "only once the wheel is built"},
      {"release.version = '${{ project.version }}'\nbuild.env.V = '${{ release.version }}'",
       "only once the wheel is built"},
      {"build = { secrets = 'TOKEN', env.A = '${{ env.TOKEN }}' }", "reads the secret TOKEN"},
      {"build.env.A = '${{ env.NONE }}'", "NONE is not set"},
      {"build.env.'A B' = 'x'", "not a variable name"},
      {"build.requires = ['--index-url=x']", "is not a name"},
      {"matrix.accel = 'rocm6.1'\nbuild.gpu-archs = '8.0'", "not a rocm target"},
      {"matrix.accel = 'cu126'\nbuild.command = 'x ${{ gpu-archs }}'", "join"},
      {"matrix = { accel = 'cu118', compiler = 'gcc-12' }", "it takes gcc 6 to 11"},
      {"matrix.accel = 'cu126'\nbuild.gpu-archs = '12.0'",
       "2:19: error: cu126 cannot compile for 12.0 (sm_120)"},
      {"matrix = { accel = 'rocm6.1', arch = 'arm' }", "ROCm does not exist for aarch64"},
      {"matrix.accel = 'cu126'\nbuild.gpu-archs = '8.0+PTX'\ntest.gpu = 'T4'", "add \"7.5\""},
      {"build.needs = 'a'\ntest.gpu = 'MI300X'\npart.a.matrix.n = 1\npart.a.build.accel = 'cu126'",
       "add \"gfx942\""},
      {"matrix.compiler = ['gcc', 'clang']\nrelease.channel = 'test'",
       "gcc and clang would publish"},
      {"audit.skip = 'gpu'", "write one of"},
      {"release.local = 'a b'", "local cannot be"},
      {"build.needs = 'lib'", "there is no part"},
      {"build.needs = 'a'\npart.a.build.needs = 'a'", "needs itself"},
      {"matrix.n = 1\nbuild.needs = 'a'\npart.a.matrix.n = 2", "no cell of part"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(errors(text), HasSubstr(expected)) << text;
}

TEST_F(MatrixTest, AllowsWhatTheTablesOrTheMatrixAllow) {
  for (const char* text :
       {"matrix = { accel = 'cu118', compiler = 'gcc-12' }\ntoolkit.cu118.max-gcc = 12",
        "matrix.accel = 'cu126'\nbuild.gpu-archs = '8.0'\ntest.gpu = 'A10'", "test.gpu = 'T4'",
        "matrix.gpu = ['T4', 'A10']\nrelease.channel = 'test'",
        "matrix.compiler = ['gcc', 'clang']\nrelease = {channel='test', index='${{compiler}}'}"}) {
    EXPECT_EQ(errors(text), "") << text;
  }
  EXPECT_THAT(load("matrix.accel = 'cu149'").warnings.at(0).message, HasSubstr("not known"));
  EXPECT_THAT(load("matrix.accel = ['cpu', 'cu126']\nrelease = { channel = 'test', index = 'all' }")
                  .warnings.at(0)
                  .message,
              HasSubstr("pip picks by text order"));
}

TEST_F(MatrixTest, WarnsOfWhatHasNoEffect) {
  std::string text;
  for (const Diagnostic& warning : load(R"(
    matrix = { cuda = ["12.6"], exclude = [{ python = "3.9" }] }
    override = [{ when = { accel = "rocm*" }, test.command = "x" }]
    build.env.V = "${{ cuda }}"
    test.requires = "pytest")")
                                       .warnings) {
    text += render(warning);
  }
  for (const char* expected : {"accel = [\"cuda12.6\"]", "exclude matches no cell",
                               "pattern matches no cell", "has no test.command"}) {
    EXPECT_THAT(text, HasSubstr(expected));
  }
}

}  // namespace
}  // namespace wheelgrid
