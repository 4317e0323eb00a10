#pragma once

#include <string>
#include <string_view>

namespace wheelgrid {

inline bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}
inline bool is_digest(std::string_view text) { return is_hex(text, 64); }

/// Hex digits from the system's random source, for names that must not collide.
std::string random_hex(std::size_t digits);

}  // namespace wheelgrid
