// The part of Registry that notices a registry which was lost, emptied or put back from an old
// copy.
//
// Each change that makes blobs worth keeping also commits a random id, and then leaves an empty
// file of that name beside the registry. A file whose id the registry lacks proves that it has
// forgotten something. The proof outlasts any work that is done with that registry afterwards.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "store/registry.hpp"

namespace wheelgrid {
namespace {

constexpr std::size_t receipt_digits = 24;
constexpr const char* receipt_suffix = ".receipt";

fs::path receipt_file(const fs::path& store, const std::string& id) {
  return store / "receipts" / (id + receipt_suffix);
}

Strings receipts_in(const fs::path& store) {
  Strings ids;
  for (const fs::path& file : entries_of(store / "receipts")) {
    if (file.extension() == receipt_suffix && is_hex(file.stem().native(), receipt_digits))
      ids.push_back(file.stem());
  }
  return ids;
}

void write_receipt(const fs::path& store, const std::string& id) {
  fs::create_directories(store / "receipts");
  write_file(receipt_file(store, id), {});
}

void remove_receipt(const fs::path& store, const std::string& id) {
  const auto is_empty = [](const fs::path& file) { return fs::is_empty(file); };
  if (const auto file = Owned::file(receipt_file(store, id), is_empty)) file->remove();
}

bool has_rows(Database& database, const std::string& table) {
  return !database.query("SELECT 1 FROM sqlite_master WHERE name = ?", {table}).empty() &&
         !database.query("SELECT 1 FROM " + table + " LIMIT 1").empty();
}

bool is_blank(Database& database) {
  return !has_rows(database, "receipts") && !has_rows(database, "runs") &&
         !has_rows(database, "locks");
}

/// The table is no part of the format: a version that does not know it passes over it.
std::string add_receipt_row(Database& database) {
  std::string id = random_hex(receipt_digits);
  database.run_script("CREATE TABLE IF NOT EXISTS receipts (id TEXT PRIMARY KEY)");
  database.query("INSERT INTO receipts VALUES (?)", {id});
  return id;
}

}  // namespace

bool Registry::has_only_blobs() const {
  // Asked again, since a first build may have begun between the two.
  return is_blank(database) && !blobs.is_empty() && is_blank(database);
}

void Registry::start_receipts() {
  if (!is_blank(database)) return;
  if (has_only_blobs() && receipts_in(folder).empty())
    write_receipt(folder, random_hex(receipt_digits));
  database.transaction([&] { add_receipt_row(database); });
}

void Registry::commit_with_receipt(const std::function<void()>& change) {
  const Strings earlier = receipts_in(folder);
  std::string id;
  database.transaction([&] {
    change();
    id = add_receipt_row(database);
  });
  if (!has_rows(database, "runs")) return;
  write_receipt(folder, id);
  for (const std::string& other : earlier) {
    if (knows_receipt(other)) remove_receipt(folder, other);
  }
}

bool Registry::knows_receipt(const std::string& id) const {
  return has_rows(database, "receipts") &&
         !database.query("SELECT 1 FROM receipts WHERE id = ?", {id}).empty();
}

void Registry::check() const {
  const Strings ids = receipts_in(folder);
  const bool is_empty = ids.empty() ? has_only_blobs() : !has_rows(database, "runs");
  if (!is_empty &&
      std::all_of(ids.begin(), ids.end(), [&](const auto& id) { return knows_receipt(id); }))
    return;
  const fs::path file = folder / file_name;
  const char* state = is_empty ? "empty" : "older than the files beside it";
  throw Error(
      fmt::format("the store is damaged: {} is {}", file.string(),
                  fs::exists(file) ? state : "missing"),
      "to recover, put back the newest copy of that file, or restore the whole store from a "
      "backup. If there is none, `wheelgrid artifacts import` the runs that you have archives of; "
      "then `wheelgrid artifacts gc --trust-registry` deletes what the registry does not list");
}

void Registry::trust() {
  for (const std::string& id : receipts_in(folder)) remove_receipt(folder, id);
  commit_with_receipt([] {});
}

}  // namespace wheelgrid
