#include <chrono>
#include <tuple>

#include "model/format/key.hpp"
#include "run/executors/gpu_pool.hpp"
#include "run/executors/slurm/slurm.hpp"
#include "run/executors/slurm/spool.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class ExecutorsTest : public ProjectTest {
 protected:
  ExecutorsTest() { gpus = {{"GPU-0", {"Tesla T4", 75}}, {"GPU-1", {"Tesla T4", 75}, 1}}; }

  Silence silence;
};

TEST_F(ExecutorsTest, WhatCannotRunHereHasNoRunnerAndSaysWhatItNeeds) {
  matrix(R"(
    matrix.include = [
      { gpu = "T4", n = 2 }, { gpu = "7.5", n = 1 }, { gpu = "T4", n = 4 }, { gpu = "H100", n = 1 },
      { n = 0, label = "icelake" },
    ]
    test = { command = "true", gpu = "${{ gpu }}", gpu-count = "${{ n }}", runs-on = "${{ label }}" })");
  const RunReport report = build();
  EXPECT_EQ(statuses(report), "built built no-runner no-runner no-runner");
  EXPECT_THAT(report.cells[2].outcome.message,
              HasSubstr("needs 4 T4 GPUs, and this machine has Tesla T4, Tesla T4"));
  EXPECT_THAT(report.cells[4].outcome.hint, HasSubstr("--label icelake"));
  EXPECT_THAT(report.cells[4].artifacts, SizeIs(1));
  options.executor.labels = {"icelake"};
  EXPECT_EQ(build().cells[4].test_status, Status::passed);
}

TEST_F(ExecutorsTest, ATestGetsCardsOfOneModelThatCanRunItsCode) {
  gpus.push_back({"MIG-0", {"NVIDIA H100 MIG 1g.10gb", 90}, 2, "550.1"});
  gpus.push_back({"MIG-1", {"NVIDIA H100 MIG 1g.10gb", 90}, 2, "550.1"});
  const GpuPool pool(gpus, path("gpus"));
  GpuNeed need{.count = 1, .code = {{parse_accel("cu124").value(), {"sm_90"}}}};
  need.chosen = pool.choose(need);
  EXPECT_EQ(pool.lease(need, {}, silence).gpus.at(0).id, "MIG-0");
  EXPECT_THAT(error_text([&] { std::ignore = pool.choose({.count = 2, .code = need.code}); }),
              HasSubstr("does not run on the Tesla T4"));
}

TEST_F(ExecutorsTest, AGpuServesOneTestAtATimeAndWaitingEnds) {
  const GpuPool pool(gpus, path("gpus"));
  const std::chrono::seconds no_patience(0);
  const auto first = pool.lease({"T4", 1}, no_patience, silence);
  EXPECT_THAT(error_text([&] { pool.lease({"T4", 2}, no_patience, silence); }),
              HasSubstr("waited"));
  EXPECT_NE(pool.lease({"T4", 1}, no_patience, silence).gpus.at(0).id, first.gpus.at(0).id);
}

TEST_F(ExecutorsTest, AResultThatNobodyWaitedForIsTakenInOnceItCanBe) {
  const JobRecord done = store->artifacts.builds_behind(file_of(build())).at(0);
  const SpoolFolder left = SpoolFolder::make(path("spool"));
  left.pack({done, {parse_manifest(store->blobs.read(done.key)), done.source_blob}}, store->blobs);
  left.write_result(done, {done.outcome, done.outputs});
  write_file(left.log_file(), "on a node");
  Strings outputs;
  for (const StoredFile& file : done.outputs) outputs.push_back(store->blobs.read(file.sha256));
  move_to_new_store();

  recover_slurm_jobs(path("spool"), store->jobs, store->blobs, observer);
  EXPECT_THAT(observer.warnings, HasSubstr("cannot take in"));
  for (const std::string& bytes : outputs) std::ignore = Blobs(left.folder()).put_text(bytes);
  recover_slurm_jobs(path("spool"), store->jobs, store->blobs, observer);
  EXPECT_FALSE(fs::exists(left.folder()));
  EXPECT_THAT(log_of(build().cells[0]), HasSubstr("on a node"));
}

}  // namespace
}  // namespace wheelgrid
