#include "wheel/stamp.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"

namespace wheelgrid {

int stamp_command(const Arguments& arguments) {
  const fs::path wheel = arguments.subject;
  require_file(wheel);
  auto name = parse_wheel_name(wheel.filename());
  if (!name) {
    throw Error(wheel.string() + " is not named as a wheel must be",
                "the form is NAME-VERSION-PYTHON-ABI-PLATFORM.whl", Fault::usage);
  }
  const StampArguments& wanted = arguments.stamp;
  name->version = stamped_version(name->version, wanted.version, wanted.local);
  if (!wanted.build_tag.empty()) name->build = wanted.build_tag;
  if (!wanted.platform_tag.empty()) name->platforms = tokens(wanted.platform_tag, ".");
  const std::string tags = lower(wanted.build_tag + wanted.platform_tag);
  if (tags.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") != std::string::npos ||
      !parse_wheel_name(name->file())) {
    throw Error(name->file() + " would be no wheel's name",
                "tags take letters, digits and _, and a build tag starts with a digit",
                Fault::usage);
  }

  const fs::path folder = arguments.out.empty() ? wheel.parent_path() : fs::path(arguments.out);
  const fs::path destination = folder / name->file();
  if (fs::exists(destination) && !arguments.force) {
    throw Error(destination.string() + " is there already",
                "choose another folder with --out, or replace it with --force", Fault::usage);
  }
  if (!folder.empty()) fs::create_directories(folder);
  try {
    stamp_wheel(wheel, *name,
                arguments.force ? Owned::requested(destination) : Owned::vacant(destination));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot stamp {}: {}", wheel.string(), error.what()), error.hint());
  }
  print(stdout, arguments.json ? stamp_json(destination) : printable(destination.string()) + '\n');
  return exit_code::done;
}

}  // namespace wheelgrid
