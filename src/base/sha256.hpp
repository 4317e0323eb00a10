#pragma once

#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

#include "base/hex.hpp"
#include "base/owned.hpp"

namespace wheelgrid {

class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  /// 64 lower-case hex digits. Ends the hash.
  [[nodiscard]] std::string finish();

 private:
  std::shared_ptr<SHA256state_st> context_;
};

std::string sha256(std::string_view bytes);

std::string sha256_file(const fs::path& path);
/// For a file that must still have the bytes that wheelgrid recorded writing.
Owned::Evidence has_digest(std::string digest);

}  // namespace wheelgrid
