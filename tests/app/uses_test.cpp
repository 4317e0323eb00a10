#include "app/add.hpp"
#include "app/artifacts.hpp"
#include "app/find_run.hpp"
#include "app/shards.hpp"
#include "support/project.hpp"

namespace wheelgrid {
namespace {

using UsesTest = ProjectTest;

TEST_F(UsesTest, ARebuildHasTheRunsInputsThoughAllHasMovedOn) {
  matrix(
      "matrix.n = [1, 2]\nbuild = { requires = 'helper', env = { N = '${{ n }}', SEEN = '${{ "
      "env.WORD }} ${{ run.date }}' } }");
  request.env["WORD"] = "then";
  const RunReport first = build();
  const std::string key = store->artifacts.builds_behind(file_of(first, 1)).at(0).key;
  engine->newest_package = provider->newest = request.env["WORD"] = "2";
  refresh();
  fs::remove_all(path("project"));

  const RunReport again = rebuild(first.run.id, {"2"});

  EXPECT_EQ(store->artifacts.builds_behind(file_of(again)).at(0).key, key);
  EXPECT_NE(file_of(again).sha256, file_of(first, 1).sha256);
  EXPECT_EQ(find_one_file(store->artifacts, {"2", first.run.id}).at(0).sha256,
            file_of(again).sha256);
  EXPECT_THAT(store->runs.get(first.run.id).inputs.rebuilds, ElementsAre("2"));
}

TEST_F(UsesTest, ARebuildThatFailsLeavesTheGoodWheelCurrent) {
  const RunReport good = build({"test.command=true"});
  for (const char* fault : {"build.before=false", "test.command=false"}) {
    EXPECT_EQ(statuses(rebuild(good.run.id, {fault})), "failed");
    EXPECT_EQ(store->artifacts.list(good.run.id).at(0).sha256, file_of(good).sha256);
    EXPECT_EQ(read_file(path("out/default") / file_of(good).file), read_file(file_of(good).path));
  }
}

TEST_F(UsesTest, ACheckNamesWhatDiffersAndChangesNothing) {
  const RunReport first = build();
  EXPECT_THAT(rebuild(first.run.id, {}, true).comparisons->at(0).entries,
              ElementsAre("tiny-1.0.dist-info/RECORD", "unique"));
  EXPECT_EQ(file_of(build()).sha256, file_of(first).sha256);
  EXPECT_THAT(store->artifacts.list(), SizeIs(1));
}

TEST_F(UsesTest, ARebuildKeepsToTheCellsOfItsRunUnlessItNamesAnother) {
  release_matrix();
  const std::string run = build({"a"}).run.id;
  EXPECT_THAT(rebuild(run).cells, SizeIs(1));
  EXPECT_THAT(rebuild(run, {"*"}, true).cells, SizeIs(1));
  EXPECT_THAT(error_text([&] { rebuild(run, {"b"}, true); }), HasSubstr("it has a"));
  EXPECT_EQ(statuses(rebuild(run, {"b"})), "built");
}

TEST_F(UsesTest, OnlyAlsoPicksTheCellsOfParts) {
  matrix(R"(
    build = { needs = "lib", command = "gather all", outputs = "all" }
    part.lib = { matrix.n = [1, 2], build = { command = "unique lib", outputs = "lib", env.N = "${{ n }}" } })");
  const RunReport first = build();
  request.only = {"n=2"};
  const Strings before = tokens(read_file(file_of(first).path));
  EXPECT_THAT(tokens(read_file(file_of(rebuild(first.run.id)).path)),
              ElementsAre(before[0], Not(before[1])));
}

TEST_F(UsesTest, AWheelBuiltElsewhereJoinsTheRunAndStandsUntilTheSourceChanges) {
  matrix("matrix.include = [{ os = 'linux' }, { os = 'macos', arch = 'arm64' }]");
  const RunReport first = build();
  EXPECT_EQ(statuses(first), "built no-runner");
  const auto add = [&](const std::string& platform) {
    const std::string name = "tiny-1.0-py3-none-" + platform + ".whl";
    return add_files({first.run.id,
                      {},
                      "macos-arm64",
                      {write_zip(path(name), wheel_files(name, {}))},
                      options.setup},
                     services());
  };
  EXPECT_THAT(add("win_amd64").cells.at(0).outcome.message, HasSubstr("not for macos on aarch64"));
  add("macosx_14_0_arm64");
  EXPECT_EQ(store->runs.get(first.run.id).status, Status::built);
  EXPECT_EQ(statuses(force()), "built cached");
  write("project/edit", "");
  EXPECT_EQ(statuses(build()), "built no-runner");
}

TEST_F(UsesTest, ShardsEachDoTheirOwnJobsAndTogetherTheRun) {
  matrix("build.runs-on = 'big'\ntest.command = 'true'");
  const std::string run = plan_shards(load(), options.setup, services()).report.run.id;
  EXPECT_THAT(engine->take(JobAction::build), IsEmpty());
  const auto shard = [&](const char* name) {
    return build_shard({run, name, options.setup}, services());
  };
  EXPECT_THAT(error_text([&] { shard("build-2"); }), HasSubstr("build-1"));
  EXPECT_EQ(shard("build-1").cells.at(0).test_status, Status::not_run);
  EXPECT_EQ(shard("test-1").cells.at(0).test_status, Status::passed);
  EXPECT_THAT(engine->take(JobAction::build), SizeIs(1));
}

TEST_F(UsesTest, GetNeverGuessesOrOverwrites) {
  matrix("matrix.n = ['a', 'b']\ncell.artifact = 'label-${{ n }}'\nbuild.env.N = '${{ n }}'");
  const RunReport report = build();
  const Artifact& a = file_of(report);
  const auto get = [&](const std::string& word, bool replace = false) {
    get_artifacts({word}, path("got"), replace, store->history());
  };
  EXPECT_THROW(get(a.file), Ambiguous);
  get(a.sha256.substr(0, 8));
  EXPECT_THAT(error_text([&] { get("label-b"); }), HasSubstr("--force"));
  EXPECT_EQ(read_file(path("got") / a.file), read_file(a.path));
  get("b", true);
  EXPECT_EQ(read_file(path("got") / a.file), read_file(file_of(report, 1).path));
}

TEST_F(UsesTest, ADamagedFileIsReportedAndBuiltAgain) {
  matrix("matrix.n = ['a', 'b']\nbuild.env.N = '${{ n }}'");
  const Artifact a = file_of(build());
  damage(a.path);
  EXPECT_THAT(verify(store->registry, store->retention, store->artifacts).bad.at(0).artifacts,
              ElementsAre("a/" + a.file));
  EXPECT_EQ(statuses(build()), "built cached");
}

TEST_F(UsesTest, TheLatestRunIsTheLastOfItsProfileAndACellIsFoundInAnEarlierOne) {
  matrix("matrix.n = ['a', 'b']\n[profile.pr]");
  clock.days_ahead = 1;
  const std::string whole = build().run.id;
  clock.days_ahead = 0;
  const std::string retry = build({"a"}).run.id;
  const MatrixChoice choice{request.file};
  EXPECT_EQ(find_run(store->runs, choice, "latest"), retry);
  EXPECT_EQ(find_cell(store->runs, choice, "", "b").first, whole);
  EXPECT_THAT(error_text([&] { find_run(store->runs, {request.file, "pr"}, ""); }),
              HasSubstr("had no --profile"));
}

}  // namespace
}  // namespace wheelgrid
