#include "store/schema.hpp"

#include <vector>

#include "store/store.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class SchemaTest : public FolderTest {
 protected:
  /// Those of a release that has one format more.
  std::vector<const char*> later = [] {
    std::vector<const char*> all(store_migrations().begin(), store_migrations().end());
    all.push_back(
        "ALTER TABLE locks ADD COLUMN size INTEGER DEFAULT 0; UPDATE locks SET size = "
        "length(blob)");
    return all;
  }();
};

TEST_F(SchemaTest, OnlyAWriterMigratesTheFile) {
  Store(path("store"), Store::Access::write).locks.record("request", "abc");
  const fs::path file = path("store") / Registry::file_name;
  const std::string before = read_file(file);

  Database reader(file);
  migrate_for_reading(reader, later);
  EXPECT_EQ(reader.query("SELECT size FROM locks").at(0).at(0), "3");
  EXPECT_EQ(read_file(file), before);

  Database writer(file);
  migrate(writer, later);
  EXPECT_THAT(error_text([&] { const Store store(path("store"), Store::Access::read); }),
              HasSubstr("upgrade wheelgrid"));
}

TEST_F(SchemaTest, TheRowsOfAnOlderArchiveGoThroughTheSameMigrations) {
  const Tables old = {{"locks", {{{"request", "r"}, {"blob", "abcd"}, {"unknown", "x"}}}},
                      {"unknown", {{{"a", "b"}}}}};
  const Tables upgraded = upgrade_rows(old, store_format(), later);
  EXPECT_THAT(upgraded.at("locks"),
              ElementsAre(Row{{"request", "r"}, {"blob", "abcd"}, {"size", "4"}}));
  EXPECT_FALSE(upgraded.contains("unknown"));
  EXPECT_THAT(error_text([&] { upgrade_rows(old, store_format() + 1); }),
              HasSubstr("a newer wheelgrid"));
}

}  // namespace
}  // namespace wheelgrid
