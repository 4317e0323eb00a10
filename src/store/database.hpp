#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

struct sqlite3;

namespace wheelgrid {

/// One SQLite connection that threads may share. Values are always bound, never pasted in.
class Database {
 public:
  using Argument = std::variant<std::string, std::int64_t, double>;
  using Rows = std::vector<Strings>;

  /// ":memory:" gives a database that is not kept.
  explicit Database(const fs::path& file);

  /// Runs one statement. Every column comes back as text, and NULL as "".
  Rows query(const std::string& sql, const std::vector<Argument>& arguments = {});
  /// The same, a row at a time. Other statements may run meanwhile.
  void for_each_row(const std::string& sql, const std::vector<Argument>& arguments,
                    const std::function<void(const Strings&)>& visit);
  /// The rows of `table` that meet `condition`, each by its columns.
  std::vector<std::map<std::string, std::string>> named_rows(
      const std::string& table, const std::string& condition,
      const std::vector<Argument>& arguments = {});
  Strings columns_of(const std::string& table);

  /// Goes on with a copy that is not kept.
  void move_to_memory();
  void run_script(const std::string& sql);
  /// Makes `name` a temporary table of `items`, in the column `item`.
  void fill_list(const std::string& name, const Strings& items);
  /// Commits if `body` returns, and rolls back if it throws.
  void transaction(const std::function<void()>& body);

 private:
  void check(int code) const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::recursive_mutex mutex_;
};

inline Strings first_column(const Database::Rows& rows) {
  Strings values;
  for (const Strings& row : rows) values.push_back(row[0]);
  return values;
}

}  // namespace wheelgrid
