#include "model/format/key.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

class KeysTest : public ProjectTest {
 protected:
  KeysTest() {
    matrix("matrix.n = [1, 2]\nbuild = { env = { N = '${{ n }}', A = 'a' }, before = 'true' }");
  }

  std::string requirements_of(const CellRecord& cell, Step step = Step::build) {
    for (const std::string& id : cell.jobs) {
      const JobRecord job = store->jobs.get(id);
      if (job.step == step)
        return store->blobs.read(parse_manifest(store->blobs.read(job.key)).requirements);
    }
    return "no such job";
  }
};

TEST_F(KeysTest, ExplainNamesEachSettingThatAJobSees) {
  build();
  for (const std::string& setting : tokens(
           "build.env.A=b build.env.NEW=b build.before=: build.after=: build.config-settings.x=1 "
           "build.network=true build.secrets=TOKEN build.outputs=*.txt build.command=: "
           "build.index-url=http://127.0.0.1:1 audit.max-size=1MB release.local=x "
           "build.tag=py3-none"))
    EXPECT_THAT(changes({setting}), ElementsAre("setting " + split(setting, '=')[0]));
}

TEST_F(KeysTest, WhatAJobCannotSeeChangesNoKey) {
  build();
  fs::rename(path("project"), path("elsewhere"));
  request.file = path("elsewhere/wheelgrid.toml");
  request.date = "2001-01-01";
  options.executor = {.threads = 5, .memory = 3 * gibibyte};
  write("elsewhere/wheelgrid.toml", R"(
    cell.name = "cell${{ n }}"
    matrix = { unused = ["x"], n = [2, 1] }
    [build]
    before = "true"
    env = { A = "a", N = "${{ n }}", MAX_JOBS = 7, NVCC_THREADS = 2 }
    timeout = "1h"
    jobs = 3
    memory-per-job = "2GiB")");
  EXPECT_EQ(statuses(build()), "cached cached");
}

TEST_F(KeysTest, ExplainNamesTheFiles) {
  for (const char* name : {"edited", "removed", "made-executable"})
    write(fs::path("project") / name, "old");
  build();
  write("project/edited", "new");
  write("project/added", "");
  fs::remove(path("project/removed"));
  fs::permissions(path("project/made-executable"), fs::perms::owner_all);
  EXPECT_THAT(changes(),
              ElementsAre("file added", "file edited", "file made-executable", "file removed"));
}

TEST_F(KeysTest, ADamagedSnapshotIsMadeAgainBeforeAJobUnpacksIt) {
  damage(store->blobs.path(store->artifacts.builds_behind(file_of(build())).at(0).source_blob));
  EXPECT_EQ(statuses(force()), "built built");
  EXPECT_TRUE(is_sound());
}

TEST_F(KeysTest, TheOutputOfAPartIsInTheKeyAndItsRecipeIsNot) {
  matrix("build.needs = 'lib'\npart.lib.build = { command = 'write lib $WORD', outputs = 'lib' }");
  build();
  EXPECT_THAT(changes({"part.lib.build.env.X=1"}), ElementsAre("setting build.env.X"));
  EXPECT_EQ(statuses(build({"part.lib.build.env.X=1"})), "cached");
  EXPECT_EQ(statuses(build({"part.lib.build.env.WORD=new"})), "built");
}

TEST_F(KeysTest, WhatTheBackendAsksForIsLockedUntilARefresh) {
  matrix("build.before = 'needs helper'");
  EXPECT_EQ(requirements_of(build().cells[0]), "helper==1.0\n");
  engine->newest_package = "2.0";
  EXPECT_EQ(statuses(build()), "cached");
  EXPECT_EQ(requirements_of(refresh().cells[0]), "helper==2.0\n");
}

TEST_F(KeysTest, LaterPythonsAndTestsGetTheTorchOfTheFirstBuild) {
  matrix(
      "matrix.python = ['3.11', '3.12']\nbuild = { requires = 'torch', env.FOR = '${{ python }}' "
      "}");
  build({"3.11"});
  engine->newest_package = "2.0";
  const CellRecord later =
      build({"test.command=true", "test.requires=['torch', 'pytest']"}).cells[1];
  EXPECT_EQ(requirements_of(later), "torch==1.0\n");
  EXPECT_EQ(requirements_of(later, Step::test), "pytest==2.0\ntorch==1.0\n");
}

}  // namespace
}  // namespace wheelgrid
