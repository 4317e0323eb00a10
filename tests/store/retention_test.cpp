#include <chrono>

#include "app/artifacts.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class RetentionTest : public ProjectTest {
 protected:
  RetentionTest() { release_matrix(); }

  Artifact build_anew(Strings words = {}) {
    write("project/change", random_hex(8));
    words.emplace_back("a");
    return file_of(build(words));
  }

  bool is_expired(const Artifact& file) {
    return Store(store->registry.folder, Store::Access::read, clock)
        .artifacts.list(file.run)
        .at(file.cell == "a" ? 0 : 1)
        .expired;
  }

  void pin(const Artifact& file) {
    pin_artifacts({file.sha256}, true, store->artifacts, store->retention);
  }

  static Strings digests_of(const Freed& freed) {
    Strings digests;
    for (const Artifact& artifact : freed.store.artifacts) digests.push_back(artifact.sha256);
    return digests;
  }

  const Strings kept = {"run.retention=14d"};
};

TEST_F(RetentionTest, ExpiredFilesGoAndTheirRowsStay) {
  const Artifact expiring = build_anew(kept);
  const Artifact pinned = build_anew(kept);
  pin(pinned);
  const Artifact published = build_anew(kept);
  publish(published.run, {.allow_partial = true});
  const Artifact lasting = build_anew();
  clock.days_ahead = 20;

  const Freed planned = gc({.dry_run = true});
  EXPECT_TRUE(fs::exists(expiring.path));
  const Freed done = gc();
  EXPECT_EQ(done.store.bytes, planned.store.bytes);
  EXPECT_THAT(digests_of(done), ElementsAre(expiring.sha256));
  EXPECT_FALSE(fs::exists(expiring.path));
  EXPECT_THAT(error_text([&] { find_artifacts(store->artifacts, {expiring.sha256}); }),
              HasSubstr("has expired"));
  EXPECT_THAT(error_text([&] { rebuild(expiring.run); }), HasSubstr("snapshot of this run"));

  EXPECT_TRUE(is_sound());
  EXPECT_EQ(file_of(build({"a"})).sha256, lasting.sha256);
  for (const Artifact& file : {pinned, published}) EXPECT_EQ(statuses(rebuild(file.run)), "built");
}

TEST_F(RetentionTest, ASizeLimitTakesTheFirstRunsWhateverTheirDates) {
  clock.days_ahead = 1;
  const Artifact first = build_anew();
  clock.days_ahead = 0;
  const Artifact forced = file_of(force({"a"}));
  EXPECT_EQ(file_of(build({"a"})).sha256, forced.sha256);
  EXPECT_THAT(digests_of(gc({.max_size = gc().store.bytes_left - 1})), ElementsAre(first.sha256));
  EXPECT_TRUE(is_sound());
}

TEST_F(RetentionTest, ALeapOfAYearIsDoubted) {
  const Artifact wheel = file_of(build(kept));
  clock.days_ahead = 365;
  force(kept);
  for (const Ageing& ageing : {Ageing(), Ageing{std::chrono::days(30)}}) {
    const Freed freed = gc({ageing});
    EXPECT_THAT(digests_of(freed), IsEmpty());
    EXPECT_EQ(freed.store.doubted_runs, 1U);
  }
  EXPECT_THAT(digests_of(gc({.ageing = {.trust_clock = true}, .dry_run = true})),
              Contains(wheel.sha256));
  clock.days_ahead = 0;
  EXPECT_FALSE(is_expired(wheel));
}

TEST_F(RetentionTest, AnExpiryIsUndoneUntilTheBytesAreGone) {
  const RunReport report = build(kept);
  const Artifact& a = file_of(report, 0);
  const Artifact& b = file_of(report, 1);
  clock.days_ahead = 20;
  force();
  EXPECT_TRUE(is_expired(a));
  clock.days_ahead = 0;
  EXPECT_FALSE(is_expired(a));

  clock.days_ahead = 20;
  build();
  pin(a);
  EXPECT_THAT(digests_of(gc()), ElementsAre(b.sha256));
  clock.days_ahead = 0;
  EXPECT_FALSE(is_expired(a));
  EXPECT_TRUE(is_expired(b));
  EXPECT_THAT(error_text([&] { pin(b); }), HasSubstr("has expired"));
}

}  // namespace
}  // namespace wheelgrid
