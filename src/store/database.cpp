#include "store/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>

#include <sys/stat.h>
#include "base/error.hpp"

namespace wheelgrid {
namespace {

int bind(sqlite3_stmt* statement, int index, const Database::Argument& argument) {
  if (const auto* text = std::get_if<std::string>(&argument)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  if (const auto* integer = std::get_if<std::int64_t>(&argument)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  return sqlite3_bind_double(statement, index, std::get<double>(argument));
}

}  // namespace

Database::Database(const fs::path& file) : file_(file), connection_(nullptr, sqlite3_close) {
  // SQLite would create it as 0644, whatever the umask allows. Not with open(2): closing the file
  // would drop the locks of this process's other connections.
  if (file != ":memory:") ::mknod(file.c_str(), S_IFREG | 0666, 0);
  sqlite3* connection = nullptr;
  const int code = sqlite3_open(file.c_str(), &connection);
  connection_.reset(connection);
  check(code);
  sqlite3_busy_timeout(connection, 120'000);
  // Not WAL, which needs shared memory: a store may be read-only, or in a networked home folder.
  run_script("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
  if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT)
    throw os_error("write " + file_.string(), ENOSPC);
  const bool is_damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  throw Error(fmt::format("cannot use {}: {}", file_.string(), sqlite3_errmsg(connection_.get())),
              is_damaged ? "if this is a wheelgrid store, restore that file from a backup; or name "
                           "another store with --store"
                         : "check that this is a wheelgrid store and that you may write to it, or "
                           "name another with --store");
}

Database::Rows Database::query(const std::string& sql, const std::vector<Argument>& arguments) {
  Rows rows;
  for_each_row(sql, arguments, [&](const Strings& row) { rows.push_back(row); });
  return rows;
}

void Database::for_each_row(const std::string& sql, const std::vector<Argument>& arguments,
                            const std::function<void(const Strings&)>& visit) {
  const std::scoped_lock lock(mutex_);
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int index = 0;
  for (const Argument& argument : arguments) check(bind(statement, ++index, argument));

  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    Strings row;
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      row.emplace_back(text != nullptr ? text : "");
    }
    visit(row);
  }
  check(code);
}

Strings Database::columns_of(const std::string& table) {
  return first_column(query("SELECT name FROM pragma_table_info(?)", {table}));
}

std::vector<std::map<std::string, std::string>> Database::named_rows(
    const std::string& table, const std::string& condition,
    const std::vector<Argument>& arguments) {
  const Strings columns = columns_of(table);
  std::vector<std::map<std::string, std::string>> rows;
  for_each_row(fmt::format("SELECT * FROM {} WHERE {}", table, condition), arguments,
               [&](const Strings& values) {
                 auto& row = rows.emplace_back();
                 for (std::size_t index = 0; index < columns.size(); ++index)
                   row[columns[index]] = values[index];
               });
  return rows;
}

void Database::move_to_memory() {
  Database copy(":memory:");
  sqlite3_backup* backup =
      sqlite3_backup_init(copy.connection_.get(), "main", connection_.get(), "main");
  const int code = backup == nullptr ? SQLITE_ERROR : sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  check(code);
  connection_ = std::move(copy.connection_);
}

void Database::run_script(const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::fill_list(const std::string& name, const Strings& items) {
  run_script(fmt::format(
      "CREATE TEMP TABLE IF NOT EXISTS {0} (item TEXT PRIMARY KEY) WITHOUT ROWID; DELETE FROM {0}",
      name));
  for (const std::string& item : items)
    query("INSERT OR IGNORE INTO " + name + " VALUES (?)", {item});
}

void Database::transaction(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex_);
  run_script("BEGIN IMMEDIATE");
  try {
    body();
    run_script("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace wheelgrid
