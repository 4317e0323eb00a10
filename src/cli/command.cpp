// The only file that includes CLI11.
#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "base/error.hpp"
#include "cli/examples.hpp"

namespace wheelgrid {
namespace {

void add_option(CLI::App& app, const Option& option) {
  CLI::Option* added = std::visit(
      [&](auto* value) {
        if constexpr (std::is_same_v<decltype(value), bool*>) {
          return app.add_flag(option.names, *value, option.help);
        } else {
          return app.add_option(option.names, *value, option.help);
        }
      },
      option.value);
  // A list takes one value each time that it is given, so that it never swallows a cell's name.
  if (std::holds_alternative<Strings*>(option.value) && option.names.starts_with('-'))
    added->allow_extra_args(false);
  if (std::holds_alternative<int*>(option.value)) added->check(CLI::Range(1, 4096));
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  if (option.is_required) added->required();
  if (option.joins) added->join(',');
  if (option.help.empty()) added->group("");
}

void add_command(CLI::App& app, const CliCommand& command, const std::string& path,
                 std::map<const CLI::App*, const CliCommand*>& commands) {
  commands[&app] = &command;
  app.footer(help_footer(trim(path)));
  for (const Option& option : command.options) add_option(app, option);
  for (const Option& option : command.options) {
    CLI::Option* added = app.get_option(split(option.names, ',').back());
    for (const std::string& other : option.needs) added->needs(other);
    for (const std::string& other : option.excludes) added->excludes(other);
  }
  if (!command.commands.empty()) app.require_subcommand(0, 1);
  for (const CliCommand& under : command.commands) {
    CLI::App* sub = app.add_subcommand(under.name, under.summary);
    if (under.summary.empty()) sub->group("");
    add_command(*sub, under, path + ' ' + under.name, commands);
  }
}

}  // namespace

const CliCommand* parse_command_line(const CliCommand& program, int argc, const char* const* argv) {
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", "wheelgrid " WHEELGRID_VERSION);
  // The program's own options mean the same for every command, and may stand before or after it.
  app.fallthrough();
  std::map<const CLI::App*, const CliCommand*> commands;
  add_command(app, program, "", commands);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "see `wheelgrid --help` or `wheelgrid COMMAND --help`", Fault::usage);
  }
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  const CliCommand* command = commands.at(chosen);
  if (command->run) return command;
  Strings names;
  for (const CliCommand& under : command->commands) {
    if (!under.summary.empty()) names.push_back(under.name);
  }
  throw Error("a command is missing", "choose from: " + join(names, ", "), Fault::usage);
}

}  // namespace wheelgrid
