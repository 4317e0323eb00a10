#pragma once

#include "store/database.hpp"

namespace wheelgrid {

std::size_t store_format();

/// Brings a new or older registry to the present format. Refuses a newer one, and leaves it as is.
void migrate(Database& database);

}  // namespace wheelgrid
