#include <clocale>

#include "cli/program.hpp"

int main(int argc, char** argv) {
  // libarchive converts the file names in sdists to the locale's encoding.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
  return wheelgrid::run_program(argc, argv);
}
