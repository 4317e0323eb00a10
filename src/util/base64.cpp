#include "util/base64.hpp"

#include <openssl/evp.h>

#include <vector>

namespace wheelgrid {

std::string to_base64(std::string_view bytes) {
  const std::vector<unsigned char> in(bytes.begin(), bytes.end());
  std::vector<unsigned char> out((in.size() * 2) + 4);
  return {out.begin(),
          out.begin() + EVP_EncodeBlock(out.data(), in.data(), static_cast<int>(in.size()))};
}

std::string from_base64(std::string_view text) {
  const std::vector<unsigned char> in(text.begin(), text.end());
  std::vector<unsigned char> out(in.size());
  // It decodes the padding too.
  const int length = EVP_DecodeBlock(out.data(), in.data(), static_cast<int>(in.size())) -
                     static_cast<int>(text.ends_with("=")) - static_cast<int>(text.ends_with("=="));
  return {out.begin(), out.begin() + std::max(length, 0)};
}

}  // namespace wheelgrid
