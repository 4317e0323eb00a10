// The page of the manual that lists every command.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/examples.hpp"

namespace wheelgrid {
namespace {

std::string options_table(const Options& options) {
  std::string rows;
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    const std::string choices =
        option.choices.empty() ? "" : ". One of " + join(option.choices, ", ");
    rows += fmt::format("| `{}` | {}{}. |\n", replace_all(option.names, ",", "`, `"), option.help,
                        choices);
  }
  return rows.empty() ? "" : "\n| Argument | Meaning |\n|---|---|\n" + rows;
}

std::string section(const CliCommand& command, const std::string& path) {
  if (command.summary.empty()) return {};
  std::string examples;
  for (const std::string& line : tokens(help_footer(path), "\n")) {
    if (line.starts_with("  wheelgrid ")) examples += trim(line) + '\n';
  }
  return fmt::format("\n## {}\n\n{}.\n\n```sh\n{}```\n{}", path, command.summary, examples,
                     options_table(command.options));
}

}  // namespace

std::string commands_reference(const CliCommand& program) {
  std::string page =
      "<!-- scripts/make-reference writes this page, from the commands in src/cli. -->\n\n# "
      "Options\n\n"
      "Every command takes these options.\n" +
      options_table(program.options);
  for (const CliCommand& command : program.commands) {
    if (command.commands.empty()) page += section(command, command.name);
    for (const CliCommand& inner : command.commands)
      page += section(inner, command.name + ' ' + inner.name);
  }
  return page;
}

}  // namespace wheelgrid
