#pragma once

#include <string>

namespace wheelgrid {

struct Finding {
  std::string check;
  std::string message;
};

}  // namespace wheelgrid
