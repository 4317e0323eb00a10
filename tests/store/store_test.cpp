#include "store/store.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class StoreTest : public FolderTest {
 protected:
  JobRecord record(const std::string& id, Status status, const std::string& bytes) {
    JobRecord job{.id = id, .run = "run", .key = "key", .outcome = {status}};
    job.outputs = {{"a.whl", store.blobs.put_text(bytes), bytes.size()}};
    store.jobs.record(job);
    return job;
  }

  Store store{path("store"), Store::Access::write};
  std::optional<FileLock> alive = store.runs.begin({.id = "run"}, {{.name = "it's'; --"}});
};

TEST_F(StoreTest, LookUpTakesTheNewestSuccessfulAttempt) {
  EXPECT_FALSE(store.jobs.find_finished("key"));
  record("old", Status::built, "1");
  record("new", Status::built, "2");
  record("broken", Status::failed, "3");
  EXPECT_EQ(store.jobs.find_finished("key").value().id, "new");
}

TEST_F(StoreTest, ADamagedFileIsNeverServedAndIsRepairedByStoringItAgain) {
  const std::string digest = record("job", Status::built, "good").outputs[0].sha256;
  fs::remove(store.blobs.path(digest));
  write_file(store.blobs.path(digest), "evil");

  EXPECT_FALSE(store.jobs.find_finished("key"));
  EXPECT_THAT(error_text([&] { store.blobs.copy_out(digest, Owned::vacant(path("copy"))); }),
              HasSubstr("damaged"));
  EXPECT_FALSE(fs::exists(path("copy")));
  EXPECT_EQ(store.blobs.read(store.blobs.put_text("good")), "good");
}

TEST_F(StoreTest, ACellIsRegisteredWholeOrNotAtAll) {
  record("job", Status::built, "1");
  CellRecord cell{.name = "it's'; --", .outcome = {Status::built}};
  cell.artifacts = {{.file = "a.whl", .sha256 = "aa", .job = "job"}, {.job = "no such job"}};
  EXPECT_THROW(store.runs.record_cells("run", {cell}), Error);
  EXPECT_THAT(store.artifacts.list(), IsEmpty());

  cell.artifacts.pop_back();
  store.runs.record_cells("run", {cell});
  EXPECT_EQ(store.artifacts.list().at(0).cell, "it's'; --");
}

TEST_F(StoreTest, ARunWhoseProcessDiedCountsAsCancelled) {
  store.runs.close_dead();
  EXPECT_EQ(store.runs.all().at(0).status, Status::running);
  alive.reset();
  EXPECT_EQ(store.runs.all().at(0).status, Status::cancelled);
  store.runs.close_dead();
  EXPECT_EQ(store.runs.cells("run").at(0).outcome.status, Status::cancelled);
}

TEST_F(StoreTest, RefusesAStoreOfANewerFormat) {
  Database(path("store/registry.sqlite")).run_script("PRAGMA user_version = 99");
  EXPECT_THAT(error_text([&] { return Store(path("store"), Store::Access::write).runs.all(); }),
              HasSubstr("upgrade wheelgrid"));
}

TEST_F(StoreTest, ReadingCreatesNothing) {
  EXPECT_THAT(Store(path("absent"), Store::Access::read).runs.all(), IsEmpty());
  EXPECT_FALSE(fs::exists(path("absent")));
}

}  // namespace
}  // namespace wheelgrid
