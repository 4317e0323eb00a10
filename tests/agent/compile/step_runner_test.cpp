#include "agent/compile/step_runner.hpp"

#include "agent/compile/dry_run.hpp"
#include "agent/compile/packing.hpp"
#include "agent/compile/recorder.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

/// Shell scripts stand in for compilers, and are really watched.
class StepRunnerTest : public FolderTest {
 protected:
  StepRunnerTest() {
    fs::create_directory(path("scratch"));
    fs::create_directory(path("work"));
    fs::current_path(path("work"));
  }
  ~StepRunnerTest() override { fs::current_path(started_in_); }

  [[nodiscard]] StepCache cache_in(const Strings& folders) {
    std::vector<std::unique_ptr<Storage>> storages;
    for (const std::string& folder : folders) storages.push_back(folder_storage(path(folder)));
    return {std::move(storages), "tools", files};
  }

  [[nodiscard]] CompileStep step_of(const std::string& script) const {
    return {"script", {"/bin/sh", "-c", script}, {{"PATH", "/usr/bin:/bin"}}, path("work")};
  }

  /// "hit" or "ran", and then why it was not stored, if it was not.
  std::string run(const std::string& script, const Strings& folders = {"cache"}) {
    const StepCache cache = cache_in(folders);
    const std::string key = cache.key_of(step_of(script));
    if (cache.restore(key)) return "hit";
    last = StepRunner(cache, files, history, pool, path("scratch")).run(step_of(script));
    return trim("ran " + cache.keep(key, last));
  }

  FileStates files{path("scratch")};
  StepHistory history{folder_storage(path("history")), "a.c"};
  CorePool pool{.memory = 1ULL << 40U};
  Ran last;

 private:
  fs::path started_in_ = fs::current_path();
};

TEST_F(StepRunnerTest, AHitNeedsEveryFileThatWasReadOrMissedToBeAsItWas) {
  const std::string script = "cat first/a 2>/dev/null >out || cat second/a >out";
  write("work/second/a", "1");
  EXPECT_EQ(run(script), "ran");
  write("work/out", "other");
  write("work/second/unrelated", "");
  EXPECT_EQ(run(script), "hit");
  EXPECT_EQ(read_file("out"), "1");
  for (const char* edited : {"work/second/a", "work/first/a"}) {
    write(edited, edited);
    EXPECT_EQ(run(script), "ran");
    EXPECT_EQ(run(script), "hit");
    EXPECT_EQ(read_file("out"), edited);
  }
}

TEST_F(StepRunnerTest, ListingsLinksAndProgramsAreInputsToo) {
  write("work/list/a", "");
  write("work/tool", "#!/bin/sh\n");
  fs::permissions("tool", fs::perms::owner_all);
  fs::create_symlink("a", "link");
  const std::string script = "echo list/*; readlink link; cd list; ../tool";
  const std::vector<std::function<void()>> edits = {[] {}, [&] { write("work/list/b", ""); },
                                                    [&] { write("work/tool", "#!/bin/sh\n:"); },
                                                    [] {
                                                      Owned::requested("link").remove();
                                                      fs::create_symlink("b", "link");
                                                    }};
  for (const auto& edit : edits) {
    edit();
    EXPECT_EQ(run(script), "ran");
    EXPECT_EQ(run(script), "hit");
  }
}

TEST_F(StepRunnerTest, TheKeyHoldsTheWholeValue) {
  write("work/input", "1");
  CompileStep step = step_of("true");
  step.inputs = {"input"};
  std::set<std::string> keys;
  const auto is_new = [&] { return keys.insert(cache_in({}).key_of(step)).second; };
  EXPECT_TRUE(is_new());
  step.name = "other";
  EXPECT_FALSE(is_new());
  for (std::string* part :
       {&step.command[2], &step.env["PATH"], &step.env["NEW"], &step.outputs.emplace_back()}) {
    *part += 'x';
    EXPECT_TRUE(is_new());
  }
  step.folder = "/";
  EXPECT_TRUE(is_new());
  write("work/input", "2");
  EXPECT_TRUE(is_new());
}

TEST_F(StepRunnerTest, WhatCannotBeVouchedForIsStoredNowhere) {
  write("work/dated.h", "__TIMESTAMP__");
  for (const auto& [script, cause] : std::vector<std::pair<std::string, std::string>>{
           {"echo more >>old", "it changes old"},
           {"cat old; echo new >old", "it changes old"},
           {"rm old", "old changed while it was compiled"},
           {"unlink old", "it removes old"},
           {"mkdir folder", "it makes or changes folder"},
           {"ln -s old link", "it makes or changes link"},
           {"echo a | cat /dev/stdin", "it uses /dev/stdin"},
           {"cat /proc/uptime", "it uses /proc/uptime"},
           {"cat dated.h", "it may use the date or the time"},
           {"exec bash -c 'echo >/dev/tcp/127.0.0.1/0 || :'", "it uses the network"},
           {"sleep 100 & cat old", "it leaves a process behind"},
           {"exit 1", "it failed"}}) {
    write("work/old", "old");
    EXPECT_EQ(run(script), "ran " + cause);
  }
  EXPECT_FALSE(fs::exists(path("cache")));
}

TEST_F(StepRunnerTest, AFileThatChangesDuringAStepIsNoticedEvenIfItChangesBack) {
  write("work/a", "1");
  const CompileStep step = step_of("true");
  Recorder recorder(step, path("scratch"), files);
  recorder.note({Access::Kind::read, "a", path("work")});
  write("work/a", "2");
  write("work/a", "1");
  fs::last_write_time("a", fs::last_write_time("a") + std::chrono::milliseconds(10));
  EXPECT_EQ(recorder.finish().doubt, "a changed while it was compiled");
}

TEST_F(StepRunnerTest, AStepHasNoStandardInput) {
  EXPECT_EQ(run("[ -c /dev/stdin ] && cat"), "ran it uses /dev/stdin");
  EXPECT_EQ(last.exit_code, 0);
}

TEST_F(StepRunnerTest, AskingForTheOwnCpuTiesAResultToIt) {
  write("work/options", "-march=native");
  for (const auto& [script, is_tied] :
       {std::pair("true -march=native", true), {"cat options", true}, {"true", false}}) {
    EXPECT_EQ(run(script), "ran");
    EXPECT_EQ(last.trace.answers.contains({asks::cpu}), is_tied) << script;
  }
}

TEST_F(StepRunnerTest, DamageToAnyEntryIsAMiss) {
  const std::string script = "echo object >out";
  EXPECT_EQ(run(script), "ran");
  std::vector<fs::path> entries;
  for (const auto& entry : fs::recursive_directory_iterator(path("cache"))) {
    if (entry.is_regular_file()) entries.push_back(entry.path());
  }
  ASSERT_THAT(entries, SizeIs(3));
  for (const fs::path& entry : entries) {
    const std::string sound = decompress(read_file(entry)).value();
    for (const std::string& bytes : {std::string("rot"), compress(sound + 'x'), compress("")}) {
      Owned::requested(entry).write(bytes);
      EXPECT_EQ(run(script), "ran");
      EXPECT_EQ(run(script), "hit");
      EXPECT_EQ(read_file("out"), "object\n");
    }
  }
}

TEST_F(StepRunnerTest, ARemoteHitIsKeptNearbyAndABrokenStorageIsPassedOver) {
  write("broken", "");
  EXPECT_EQ(run("echo a >out", {"broken", "remote"}), "ran");
  EXPECT_EQ(run("echo a >out", {"cache", "remote"}), "hit");
  EXPECT_EQ(run("echo a >out"), "hit");
}

TEST_F(StepRunnerTest, AStepInAnotherFolderMayNotMissAFileOfTheCall) {
  write("work/optional", "found");
  const StepCache cache = cache_in({"cache"});
  StepRunner runner(cache, files, history, pool, path("scratch"));
  CompileStep step = step_of("cat optional || true");
  step.folder = "/";
  EXPECT_EQ(runner.restore_or_run(step), "found");
  EXPECT_THROW(runner.restore_or_run(step_of("echo >beside")), NotUnderstood);
}

TEST_F(StepRunnerTest, AKilledStepIsTriedOnceMoreAndThenNamed) {
  EXPECT_EQ(run("[ -e tried ] || { echo >tried; sh -c 'kill -9 $$'; }"), "ran");
  EXPECT_EQ(last.exit_code, 0);
  EXPECT_THROW(run("kill -9 $$"), OutOfMemory);
}

TEST_F(StepRunnerTest, AStepGetsTheMemoryThatItTookLastTime) {
  pool.memory_per_step = 400;
  EXPECT_EQ(history.memory_for("cicc compute_80", pool), 400);
  history.remember({"cicc compute_80", 1, 100});
  EXPECT_EQ(history.memory_for("cicc compute_80", pool), 125);
  history.remember({"cicc compute_90", 1, 800});
  EXPECT_EQ(history.memory_for("cicc compute_75", pool), 1000);
  EXPECT_EQ(history.memory_for("ptxas sm_75", pool), 400);
  pool.is_memory_stated = true;
  EXPECT_EQ(history.memory_for("cicc compute_80", pool), 400);
}

TEST(PackingTest, TextsComeBackWholeOrNotAtAll) {
  const Strings texts = {"", "1\n", std::string(1, '\0')};
  EXPECT_EQ(unpack(pack(texts)), texts);
  EXPECT_FALSE(unpack("5\nabc"));
  EXPECT_FALSE(unpack("abc"));
}

class PoolTest : public FolderTest {};

TEST_F(PoolTest, ItBoundsCoresMemoryAndEachJob) {
  std::vector<Slot> held;
  const auto count = [&](std::uint64_t memory, int own_cores = 0) {
    const std::size_t before = held.size();
    while (auto slot = Slot::try_take({path("pool"), 4, 100, 0, path("own"), own_cores}, memory))
      held.push_back(std::move(*slot));
    return held.size() - before;
  };
  EXPECT_EQ(count(10, 1), 1);
  EXPECT_EQ(count(10), 3);
  held.clear();
  EXPECT_EQ(count(35), 2);
  EXPECT_EQ(count(30), 1);
  EXPECT_EQ(count(500), 0);
  held.clear();
  EXPECT_EQ(count(500), 1);
}

}  // namespace
}  // namespace wheelgrid
