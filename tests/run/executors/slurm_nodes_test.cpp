#include "run/executors/slurm/nodes.hpp"

#include "support/fixture.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

std::vector<SlurmNode> cluster(const std::string& state = "idle") {
  return parse_nodes("c1|batch*|" + state +
                     "|64|32768|avx512|(null)\n"
                     "g1|batch*|mix|32|262144|(null)|gpu:tesla_t4:2(S:0-1)\n"
                     "g2|gpu|idle~|32|262144|a100,lab|gpu:4\n"
                     "g3|amd|alloc|32|262144|lab|gpu:mi300x:8\n");
}

Strings options_for(const GpuNeed& gpu, const Strings& labels = {}) {
  return place(cluster(), {Step::test, labels, gpu}).options;
}

TEST(SlurmNodes, BuildsKeepOffGpuNodesWhileAnotherIsUp) {
  EXPECT_THAT(place(cluster(), {}).options, ElementsAre("--partition=batch", "--exclude=g1"));
  for (const char* state : {"down", "idle*", "drain"})
    EXPECT_THAT(place(cluster(state), {}).options, ElementsAre("--partition=batch"));
}

TEST(SlurmNodes, ACardIsFoundByItsTypeOrByAFeature) {
  EXPECT_THAT(options_for({"T4", 2}), ElementsAre("--partition=batch", "--gres=gpu:tesla_t4:2"));
  EXPECT_THAT(options_for({"8.0", 1}, {"lab"}),
              ElementsAre("--partition=gpu", "--constraint=lab&a100", "--gres=gpu:1"));
  EXPECT_THAT(options_for({"gfx942", 1}), Contains("--gres=gpu:mi300x:1"));
  EXPECT_THAT(error_text([] { options_for({"T4", 3}); }), HasSubstr("3 T4 GPUs"));
  EXPECT_THAT(error_text([] { options_for({"T4", 1}, {"lab"}); }), HasSubstr("no Slurm node"));
}

TEST(SlurmNodes, AJobAsksForNoMoreThanOneNodeHas) {
  const auto nodes = place(cluster(), {}).nodes;
  EXPECT_EQ(fit_to(nodes, {.threads = 16, .memory_per_thread = 4 * gibibyte}).threads, 8);
  const Limits alone = fit_to(nodes, {.threads = 4, .memory_per_thread = 100 * gibibyte});
  EXPECT_EQ(std::pair(alone.threads, alone.memory_per_thread), std::pair(1, 32 * gibibyte));
}

}  // namespace
}  // namespace wheelgrid
