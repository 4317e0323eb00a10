#include <fmt/core.h>

#include "cli/commands.hpp"
#include "publish/signature.hpp"

namespace wheelgrid {
namespace {

struct VerifyArguments {
  std::string wheel;
  std::string key;
  std::string signature;

  Options options() {
    return {required({"wheel", &wheel, "A file that `publish --sign` published"}),
            required({"--key", &key, "The publisher's public key"}),
            {"--signature", &signature, "The signed statement (default: WHEEL.dsse.json)"}};
  }
};

int do_verify_signature(const Globals& globals, const VerifyArguments& given) {
  require_file(given.wheel);
  require_file(given.key);
  const std::string signature =
      given.signature.empty() ? given.wheel + signature_suffix : given.signature;
  if (!fs::is_regular_file(signature))
    throw Error("there is no signature at " + signature,
                "fetch it from beside the wheel, or name it with --signature");
  const std::string statement = verify_signature(given.wheel, read_file(signature), given.key);
  print(stdout, globals.json
                    ? signed_json(statement)
                    : printable(fmt::format("{}: signed with {}", given.wheel, given.key)) + '\n');
  return exit_code::done;
}

}  // namespace

CliCommand verify_command(const Globals& globals) {
  return make_command(globals, "verify", "Check the signed provenance of a wheel",
                      do_verify_signature);
}

}  // namespace wheelgrid
