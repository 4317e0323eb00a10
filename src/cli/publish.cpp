#include "publish/publish.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "run/work_folder.hpp"

namespace wheelgrid {
namespace {

using Operation = std::function<std::vector<Action>(const Destination&)>;

int change_target(const Arguments& arguments, const Strings& left_out, const Operation& change) {
  Engines engines("auto");
  const WorkFolder work(cache_folder(), "publish-" + random_hex(12), engines);
  Strings warnings;
  const auto warn = [&](const std::string& message) {
    print(stderr, render({.message = message, .severity = Severity::warning}));
    warnings.push_back(message);
  };
  const auto say = [](const std::string& message) { print(stderr, printable(message) + '\n'); };
  const std::vector<Action> actions =
      change({arguments.release.to, work.path(), arguments.dry_run, arguments.release.flat,
              size_option("--max-size", arguments.max_size).value_or(0), warn, say});
  for (const std::string& cell : left_out) print(stderr, printable("left out " + cell) + '\n');
  std::string text;
  for (const Action& action : actions)
    text += fmt::format("{:<7}{}\n", action.verb, printable(action.path));
  text += actions.empty() ? "nothing to change\n"
                          : count_of(actions.size(), "change") +
                                (arguments.dry_run ? " would be made\n" : " made\n");
  print(stdout,
        arguments.json ? actions_json(actions, left_out, warnings, arguments.dry_run) : text);
  return exit_code::done;
}

}  // namespace

int publish_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::write);
  const ReleaseArguments& wanted = arguments.release;
  const Release release = choose_release(store, find_run_or_latest(store, arguments),
                                         {wanted.allow_partial, wanted.allow_untested});
  return change_target(arguments, release.left_out, [&](const Destination& to) {
    return (is_upload_url(to.address) ? upload_release : publish_index)(release, to, store);
  });
}

int promote_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::write);
  return change_target(
      arguments, {}, [&](const Destination& to) { return promote(arguments.subject, to, store); });
}

int yank_command(const Arguments& arguments) {
  const auto reason = arguments.undo ? std::nullopt : std::optional(arguments.release.reason);
  return change_target(arguments, {}, [&](const Destination& to) {
    return yank(arguments.subject, arguments.release.channel, reason, to);
  });
}

}  // namespace wheelgrid
