#include "job/cache/compiled_remote.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class CompiledRemoteTest : public FolderTest {};

TEST_F(CompiledRemoteTest, TheLongestUnusedGoFirstAndNothingOfOthers) {
  const auto add = [&](const std::string& name, int days) {
    write(name, "0123456789");
    fs::last_write_time(path(name), fs::file_time_type::clock::now() - std::chrono::days(days));
  };
  add("ab/another-ccaches", 99);
  EXPECT_THAT(error_text([&] { prune_compiled_remote(path(""), {.max_size = 0}); }),
              HasSubstr("holds no compiler cache"));
  const fs::path ours = Owned::make_folder(compiled_remote_in(path(""))).path();
  for (const int days : {1, 5, 9}) add("wheelgrid-compiled/ab/" + std::to_string(days), days);
  fs::create_directory_symlink(path("ab"), ours / "cd");

  EXPECT_EQ(prune_compiled_remote(path(""), {.max_size = 0, .dry_run = true}).bytes, 30);
  EXPECT_EQ(prune_compiled_remote(path(""), {.older_than = std::chrono::days(7)}).files, 1);
  EXPECT_EQ(prune_compiled_remote(path(""), {.max_size = 15}).bytes_left, 10);
  EXPECT_THAT(entries_of(ours / "ab"), ElementsAre(ours / "ab/1"));
  EXPECT_TRUE(fs::exists(path("ab/another-ccaches")));
}

}  // namespace
}  // namespace wheelgrid
