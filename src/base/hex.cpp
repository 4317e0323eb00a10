#include "base/hex.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"

namespace wheelgrid {

std::string random_hex(std::size_t digits) {
  std::string hex(digits, '\0');
  if (::getentropy(hex.data(), digits) != 0) throw os_error("draw random bytes", errno);
  for (char& digit : hex) digit = "0123456789abcdef"[static_cast<unsigned char>(digit) % 16U];
  return hex;
}

}  // namespace wheelgrid
