#include "store/transfer/run_archive.hpp"

#include "publish/provenance.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class RunArchiveTest : public ProjectTest {
 protected:
  RunArchiveTest() {
    release_matrix();
    report = build();
    export_run(*store, report.run.id, Owned::vacant(whole), {});
  }

  Strings current() {
    Strings digests;
    for (const Artifact& artifact : store->artifacts.list(report.run.id))
      digests.push_back(artifact.sha256);
    return digests;
  }

  RunReport report;
  fs::path whole = path("run.tar.zst");
};

TEST_F(RunArchiveTest, ARunArrivesWholeAndASecondImportChangesNothing) {
  const Tables rows = store->rows.of_run(report.run.id);
  const std::string provenance = provenance_of(file_of(report), store->history());
  move_to_new_store();
  EXPECT_THAT(import_runs(*store, {whole}).runs, ElementsAre(report.run.id));
  EXPECT_EQ(import_runs(*store, {whole}).files, 0U);
  EXPECT_EQ(store->rows.of_run(report.run.id), rows);
  EXPECT_EQ(provenance_of(file_of(report), store->history()), provenance);
  EXPECT_TRUE(is_sound());
  EXPECT_EQ(statuses(build()), "cached cached");
}

TEST_F(RunArchiveTest, PiecesJoinInAnyOrderAndTheLaterResultStands) {
  Strings rebuilt;
  for (const char* cell : {"a", "b"}) {
    move_to_new_store();
    import_runs(*store, {whole});
    rebuilt.push_back(file_of(rebuild(report.run.id, {cell})).sha256);
    export_run(*store, report.run.id, Owned::vacant(path(cell)), {whole});
  }
  move_to_new_store();
  EXPECT_THAT(error_text([&] { import_runs(*store, {path("a")}); }),
              HasSubstr("builds on an archive that is not here"));
  import_runs(*store, {whole, path("a"), path("b")});
  EXPECT_EQ(current(), rebuilt);

  move_to_new_store();
  for (const fs::path& piece : {whole, path("b"), path("a"), whole}) import_runs(*store, {piece});
  EXPECT_EQ(current(), rebuilt);
  EXPECT_THAT(store->artifacts.list(), SizeIs(4));
}

}  // namespace
}  // namespace wheelgrid
