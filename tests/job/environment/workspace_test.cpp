#include <set>

#include "support/project.hpp"

namespace wheelgrid {
namespace {

using WorkspaceTest = ProjectTest;

TEST_F(WorkspaceTest, AJobIsToldOfItsCellInFixedPaths) {
  matrix(R"(
    project.package = "."
    audit.skip = "gpu-code"
    [build]
    accel = "cu126"
    gpu-archs = "8.0"
    config-settings.args = ["1", "2"]
    env = { FORCE_CUDA = "mine", NVCC_THREADS = 2 })");
  build();
  const auto [order, container] = engine->take(JobAction::build).at(0);
  EXPECT_EQ(order.promise.accel_version, "12.6");
  EXPECT_EQ(order.promise.compiler_max, 13);
  EXPECT_EQ(order.variables.at("TORCH_CUDA_ARCH_LIST"), "8.0");
  EXPECT_EQ(order.variables.at("FORCE_CUDA"), "mine");
  EXPECT_EQ(order.variables.at("MAX_JOBS") + order.variables.at("NVCC_THREADS"), "12");
  EXPECT_THAT(order.backend.settings.at("args"), ElementsAre("1", "2"));
  EXPECT_THAT(serialize(order), Not(HasSubstr(path("").string())));
  EXPECT_FALSE(container.network);
}

TEST_F(WorkspaceTest, ASecretIsInNoFileAndNoLog) {
  ::setenv("TOKEN_OF_A_TEST", "hush-1234", 1);
  const RunReport report =
      build({"build.secrets=TOKEN_OF_A_TEST", "build.before=echo got $TOKEN_OF_A_TEST"});
  EXPECT_THAT(log_of(report.cells[0]), HasSubstr("got ***"));
  EXPECT_THAT(serialize(engine->take(JobAction::build).at(0).order) + text_of_files(path("")),
              Not(HasSubstr("hush-1234")));
}

TEST_F(WorkspaceTest, PythonsShareRequirementsByLockAndACompilerCacheByToolchain) {
  matrix(
      "matrix = { python = ['3.11', '3.12'], compiler = ['gcc', 'clang'] }\nbuild.requires = "
      "'helper'\nbuild.env.FOR = '${{ python }}'");
  build();
  std::set<std::string> caches;
  for (const auto& call : engine->take(JobAction::build))
    caches.insert(call.order.compiler_cache.toolchain);
  EXPECT_THAT(caches, SizeIs(2));
  const auto installs = engine->take(JobAction::install);
  ASSERT_THAT(installs, SizeIs(2));
  EXPECT_TRUE(installs[0].container.network && !installs[0].order.fetch.may_build);
}

}  // namespace
}  // namespace wheelgrid
