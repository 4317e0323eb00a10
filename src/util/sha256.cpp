#include "util/sha256.hpp"

#include <fcntl.h>
#include <openssl/evp.h>

#include <array>
#include <span>

#include "base/error.hpp"

namespace wheelgrid {
namespace {

void check(int result) {
  if (result != 1) throw Error("OpenSSL could not hash");
}

std::string to_hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned byte : bytes) hex.append({digits[byte >> 4U], digits[byte & 15U]});
  return hex;
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr));
}

void Sha256::update(std::string_view bytes) {
  check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Sha256::finish() {
  std::array<unsigned char, 32> digest{};
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
  return to_hex(digest);
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

std::string sha256_file(const fs::path& path) {
  Sha256 hash;
  File(path, O_RDONLY).read([&](std::string_view piece) { hash.update(piece); });
  return hash.finish();
}

Owned::Evidence has_digest(std::string digest) {
  return [digest = std::move(digest)](const fs::path& file) { return sha256_file(file) == digest; };
}

}  // namespace wheelgrid
