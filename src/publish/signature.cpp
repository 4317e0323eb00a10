#include "publish/signature.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "util/base64.hpp"

namespace wheelgrid {
namespace {

constexpr const char* payload_type = "application/vnd.in-toto+json";
using Bytes = std::vector<unsigned char>;
using Digester = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;

/// What DSSE has a key sign.
Bytes signed_bytes(const std::string& statement) {
  const std::string text = fmt::format("DSSEv1 {} {} {} {}", std::string_view(payload_type).size(),
                                       payload_type, statement.size(), statement);
  return {text.begin(), text.end()};
}

std::shared_ptr<EVP_PKEY> read_key(const fs::path& file, bool is_private) {
  const std::string text = read_file(file);
  const std::unique_ptr<BIO, void (*)(BIO*)> pem(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all);
  // Or OpenSSL would ask on the terminal.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  std::shared_ptr<EVP_PKEY> key((is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(
                                    pem.get(), nullptr, no_password, nullptr),
                                EVP_PKEY_free);
  std::array<char, 64> curve{};
  if (key && EVP_PKEY_get_group_name(key.get(), curve.data(), curve.size(), nullptr) == 1 &&
      curve.data() == std::string_view("prime256v1"))
    return key;
  throw Error(
      fmt::format("{} is no {} key for ECDSA P-256 in PEM{}", file.string(),
                  is_private ? "private" : "public", is_private ? ", or has a password" : ""),
      is_private ? "make one with `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 "
                   "-out key.pem`"
                 : "`openssl pkey -in key.pem -pubout` prints the public one",
      Fault::usage);
}

bool is_signed(const std::string& statement, const std::string& signature, EVP_PKEY* key) {
  const Digester digester(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const Bytes message = signed_bytes(statement);
  const Bytes bytes(signature.begin(), signature.end());
  return EVP_DigestVerifyInit(digester.get(), nullptr, EVP_sha256(), nullptr, key) == 1 &&
         EVP_DigestVerify(digester.get(), bytes.data(), bytes.size(), message.data(),
                          message.size()) == 1;
}

}  // namespace

SigningKey::SigningKey(const fs::path& file)
    : key_(read_key(file, true)), file_sha256_(sha256_file(file)) {}

std::string SigningKey::sign(const std::string& statement) const {
  const Digester digester(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const Bytes message = signed_bytes(statement);
  Bytes signature(static_cast<std::size_t>(EVP_PKEY_get_size(key_.get())));
  std::size_t size = signature.size();
  if (EVP_DigestSignInit(digester.get(), nullptr, EVP_sha256(), nullptr, key_.get()) != 1 ||
      EVP_DigestSign(digester.get(), signature.data(), &size, message.data(), message.size()) != 1)
    throw Error("OpenSSL could not sign with this key");
  signature.resize(size);
  nlohmann::json envelope = {{"payloadType", payload_type}, {"payload", to_base64(statement)}};
  envelope["signatures"].push_back(
      {{"keyid", ""}, {"sig", to_base64(std::string(signature.begin(), signature.end()))}});
  return envelope.dump() + '\n';
}

std::string statement_in(const std::string& envelope) {
  try {
    const auto document = nlohmann::json::parse(envelope);
    return document.at("payloadType") == payload_type
               ? from_base64(document.at("payload").get<std::string>())
               : "";
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

std::string verify_signature(const fs::path& file, const std::string& envelope,
                             const fs::path& public_key) {
  using nlohmann::json;
  const auto key = read_key(public_key, false);
  std::string statement = statement_in(envelope);
  const char* hint =
      "do not install it; fetch it and its signature again, and check whose key this is";
  try {
    const json signatures = json::parse(envelope).at("signatures");
    if (std::none_of(signatures.begin(), signatures.end(), [&](const json& one) {
          return is_signed(statement, from_base64(one.at("sig").get<std::string>()), key.get());
        }))
      throw Error(fmt::format("the statement about {} was not signed with {}", file.string(),
                              public_key.string()),
                  hint);
    const json subjects = json::parse(statement).at("subject");
    const std::string digest = sha256_file(file);
    if (std::none_of(subjects.begin(), subjects.end(),
                     [&](const json& one) { return one.at("digest").at("sha256") == digest; }))
      throw Error(file.string() + " does not have the bytes that were signed", hint);
  } catch (const json::exception&) {
    throw Error(fmt::format("the signature of {} is no signed in-toto statement", file.string()),
                hint);
  }
  return statement;
}

}  // namespace wheelgrid
