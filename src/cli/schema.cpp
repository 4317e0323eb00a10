#include "matrix/schema.hpp"

#include "cli/commands.hpp"
#include "report/table.hpp"

namespace wheelgrid {

int schema_command(const Arguments& /*arguments*/) {
  print(stdout, matrix_schema());
  return exit_code::done;
}

}  // namespace wheelgrid
