#pragma once

#include <memory>
#include <string>

#include "base/files.hpp"

struct evp_pkey_st;

namespace wheelgrid {

// Signed in-toto statements, as DSSE envelopes with ECDSA over P-256.

constexpr const char* signature_suffix = ".dsse.json";

class SigningKey {
 public:
  /// Throws Error unless `file` is such a private key, in PEM and with no password.
  explicit SigningKey(const fs::path& file);

  [[nodiscard]] std::string sign(const std::string& statement) const;
  [[nodiscard]] const std::string& file_sha256() const { return file_sha256_; }

 private:
  std::shared_ptr<evp_pkey_st> key_;
  std::string file_sha256_;
};

/// Checks nothing. Empty for text that is no envelope.
std::string statement_in(const std::string& envelope);

/// Returns the statement. Throws Error unless the key signed it, and it is about the bytes of
/// `file`.
std::string verify_signature(const fs::path& file, const std::string& envelope,
                             const fs::path& public_key);

}  // namespace wheelgrid
