#include "base/sha256.hpp"

#include <fcntl.h>
// The newer interface would bring all of OpenSSL into the static agent.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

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

Sha256::Sha256() : context_(std::make_shared<SHA256_CTX>()) { check(SHA256_Init(context_.get())); }

void Sha256::update(std::string_view bytes) {
  check(SHA256_Update(context_.get(), bytes.data(), bytes.size()));
}

std::string Sha256::finish() {
  std::array<unsigned char, 32> digest{};
  check(SHA256_Final(digest.data(), context_.get()));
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
