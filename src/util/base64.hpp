#pragma once

#include <string>

namespace wheelgrid {

std::string to_base64(std::string_view bytes);
/// Empty for text that is not base64.
std::string from_base64(std::string_view text);

}  // namespace wheelgrid
