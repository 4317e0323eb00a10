#pragma once

namespace wheelgrid {

/// Does what the command line says, and returns the exit code.
int run_program(int argc, const char* const* argv);

}  // namespace wheelgrid
