#include "app/stamp.hpp"
#include "cli/commands.hpp"

namespace wheelgrid {
namespace {

struct StampArguments : StampOptions {
  std::string wheel;

  Options options() {
    return {required({"wheel", &wheel, "A wheel file, which stays as it is"}),
            {"--set-version", &version, "As in 1.2.0.dev20261225"},
            {"--local", &local, "The local version, as in cu126"},
            {"--build-tag", &build_tag, "As in 2"},
            {"--platform-tag", &platform_tag, "As in manylinux_2_28_x86_64"},
            {"-o,--out", &out, "The folder to write to (default: the wheel's)"},
            {"--force", &force, "Replace a file of the new name"}};
  }
};

int do_stamp(const Globals& globals, const StampArguments& given) {
  require_file(given.wheel);
  const fs::path copy = stamp_copy(given.wheel, given);
  print(stdout, globals.json ? stamp_json(copy) : printable(copy.string()) + '\n');
  return exit_code::done;
}

}  // namespace

CliCommand stamp_command(const Globals& globals) {
  return make_command(globals, "stamp", "Copy a wheel under another version or tag", do_stamp);
}

}  // namespace wheelgrid
