#include "store/registry.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "store/schema.hpp"

namespace wheelgrid {
namespace {

fs::path database_file(const fs::path& folder, Registry::Access access) {
  fs::path file = folder / Registry::file_name;
  if (access == Registry::Access::read)
    return fs::exists(file) && !fs::is_empty(file) ? file : ":memory:";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || ::access(folder.c_str(), W_OK) != 0) {
    const Error cause =
        os_error("write the store " + folder.string(), error ? error.value() : errno);
    throw Error(cause.what(), "name a folder that you may write with --store or WHEELGRID_STORE");
  }
  return file;
}

}  // namespace

Registry::Registry(const fs::path& path, Access access, const Clock& dates)
    : folder(fs::weakly_canonical(fs::absolute(path))),
      clock(dates),
      holds(folder),
      blobs(folder, access == Access::write ? &holds : nullptr),
      database(database_file(folder, access)) {
  if (access == Access::read) {
    migrate_for_reading(database);
    return;
  }
  migrate(database);
  start_receipts();
}

bool is_store_file(const fs::path& file, const fs::path& folder) {
  return is_within(file, folder) &&
         matches_any(*file.lexically_relative(folder).begin(),
                     {"registry.sqlite*", "blobs", "live", "receipts", "holds", "holds.lock",
                      "slurm", "incoming", "mutex"});
}

}  // namespace wheelgrid
