#pragma once

#include <string>

namespace wheelgrid {

/// The end of the help of a command, such as "artifacts get"; of the whole program for "".
std::string help_footer(const std::string& command);

}  // namespace wheelgrid
