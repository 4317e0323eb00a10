#include "base/owned.hpp"

#include "base/sha256.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class OwnedTest : public FolderTest {};

TEST_F(OwnedTest, AFolderIsOursOnlyIfWeMadeIt) {
  write("theirs/notes", "text");
  EXPECT_FALSE(Owned::folder(path("theirs")));
  EXPECT_THAT(error_text([&] { Owned::make_folder(path("theirs")); }), HasSubstr("in the way"));
  EXPECT_FALSE(fs::exists(path("theirs") / Owned::mark));

  (Owned::make_folder(path("ours")) / "file").write("text");
  fs::create_directory_symlink(path("ours"), path("link"));
  EXPECT_FALSE(Owned::folder(path("link")));
  Owned::folder(path("ours")).value().discard();
  EXPECT_EQ(entries_of(path("")).size(), 2U);
}

TEST_F(OwnedTest, AFileIsOursOnlyWhileItHasOurBytes) {
  write("file", "ours");
  fs::create_symlink(path("file"), path("link"));
  EXPECT_TRUE(Owned::file(path("file"), has_digest(sha256("ours"))));
  EXPECT_FALSE(Owned::file(path("link"), has_digest(sha256("ours"))));
  write("file", "edited");
  EXPECT_FALSE(Owned::file(path("file"), has_digest(sha256("ours"))));
  EXPECT_THROW(Owned::vacant(path("file")), Error);
  EXPECT_THROW(Owned::addressed(path("file")), Error);
  EXPECT_THROW(write_file(path("file"), "other"), Error);
  EXPECT_EQ(read_file(path("file")), "edited");
}

TEST_F(OwnedTest, NoNameOrLinkLeadsOutOfAFolder) {
  write("theirs/notes", "text");
  const Owned ours = Owned::make_folder(path("ours"));
  EXPECT_THROW(std::ignore = ours / "a/../../theirs", Error);
  EXPECT_THROW(std::ignore = ours / path("theirs"), Error);
  fs::create_directory_symlink(path("theirs"), path("ours/link"));
  ours.remove();
  EXPECT_FALSE(fs::exists(path("ours")));
  EXPECT_EQ(read_file(path("theirs/notes")), "text");
}

TEST_F(OwnedTest, APendingFileIsAbandonedOnlyOnceItsWriterIsGone) {
  write("folder/.wheelgrid-0123456789abcdef", "cut off");
  write("folder/.wheelgrid-notes", "theirs");
  const PendingFile live(path("folder"));
  live.write("whole");
  PendingFile::remove_abandoned(path("folder"));
  live.commit(Owned::vacant(path("folder/done")));
  EXPECT_THAT(entries_of(path("folder")),
              testing::UnorderedElementsAre(path("folder/done"), path("folder/.wheelgrid-notes")));
}

}  // namespace
}  // namespace wheelgrid
