#include "store/lock_table.hpp"

namespace wheelgrid {

std::optional<std::string> LockTable::find(const std::string& request) const {
  const auto rows = registry_.database.query("SELECT blob FROM locks WHERE request = ?", {request});
  if (rows.empty() || !registry_.blobs.has(rows[0][0])) return std::nullopt;
  return rows[0][0];
}

void LockTable::record(const std::string& request, const std::string& blob) {
  registry_.database.query("INSERT OR REPLACE INTO locks VALUES (?, ?)", {request, blob});
}

std::map<std::string, std::string> LockTable::pins_of(const std::string& run) const {
  std::map<std::string, std::string> locks;
  for (const Strings& row :
       registry_.database.query("SELECT request, blob FROM run_locks WHERE run = ?", {run})) {
    locks[row[0]] = row[1];
  }
  return locks;
}

void LockTable::record_pins(const std::string& run,
                            const std::map<std::string, std::string>& locks) {
  if (locks.empty()) return;
  registry_.database.transaction([&] {
    for (const auto& [request, blob] : locks) {
      registry_.database.query("INSERT OR REPLACE INTO run_locks VALUES (?, ?, ?)",
                               {run, request, blob});
    }
  });
}

}  // namespace wheelgrid
