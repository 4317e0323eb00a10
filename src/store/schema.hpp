#pragma once

#include <span>

#include "model/format/archive_index.hpp"
#include "store/database.hpp"

namespace wheelgrid {

/// Entry N takes a registry from format N to N+1.
using Migrations = std::span<const char* const>;
Migrations store_migrations();
inline std::size_t store_format() { return store_migrations().size(); }

/// Brings a new or older registry to the present format. Refuses a newer one, and leaves it as is.
void migrate(Database& database, Migrations migrations = store_migrations());
/// The same, but an older one is first replaced by a copy in memory, so that its file stays as it
/// is.
void migrate_for_reading(Database& database, Migrations migrations = store_migrations());
/// Takes rows of an older format through the same migrations. Passes over the tables and columns
/// that their format does not have.
Tables upgrade_rows(const Tables& tables, std::size_t format,
                    Migrations migrations = store_migrations());

}  // namespace wheelgrid
