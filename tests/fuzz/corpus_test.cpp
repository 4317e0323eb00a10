#include <random>

#include "fuzz/targets.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

std::string mutated(std::string bytes, std::mt19937& random) {
  for (auto edits = 1 + random() % 4; edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = random() % bytes.size();
    if (random() % 8 == 0) {
      bytes.resize(at);
    } else {
      bytes[at] = static_cast<char>(random() % 2 == 0 ? random() : 0xff);
    }
  }
  return bytes;
}

TEST(Parsers, ReadOrRefuseTheCorpusAndSeededChangesToIt) {
  for (const auto& [name, target] : fuzz_targets()) {
    int seeds = 0;
    for (const auto& file :
         fs::directory_iterator(fs::path(WHEELGRID_TESTS "/fuzz/corpus") / name)) {
      ++seeds;
      const std::string bytes = read_file(file.path());
      std::mt19937 random(1);
      for (int round = 0; round < 500; ++round) {
        ASSERT_NO_THROW(target(round == 0 ? bytes : mutated(bytes, random)))
            << file << ", round " << round;
      }
    }
    EXPECT_GT(seeds, 0) << name;
  }
}

}  // namespace
}  // namespace wheelgrid
