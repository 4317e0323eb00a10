// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <clocale>
#include <csignal>
#include <map>

#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "cli/examples.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"

namespace wheelgrid {
namespace {

using Handler = int (*)(const Arguments&);

CommandShape shape_of(const CLI::App& app) {
  CommandShape shape{app.get_name()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    if (option->get_positional() && shape.positional.empty())
      shape.positional = option->get_name(true);
    // CLI11 tells the choices only as "TEXT:{a,b}".
    const std::string type = option->get_type_name();
    const Strings choices = tokens(type.substr(std::min(type.find('{'), type.size())), "{,}");
    Strings names;
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    for (const std::string& name : option->get_snames()) names.push_back('-' + name);
    for (const std::string& name : names) {
      if (option->get_items_expected_max() == 0) {
        shape.flags.push_back(name);
      } else {
        shape.options[name] = choices;
      }
    }
  }
  for (const CLI::App* sub : app.get_subcommands({})) {
    if (!sub->get_group().empty()) shape.commands.push_back(shape_of(*sub));
  }
  return shape;
}

class CommandLine {
 public:
  explicit CommandLine(Arguments& arguments) : arguments_(arguments) {
    app_.set_version_flag("--version", "wheelgrid " WHEELGRID_VERSION);
    app_.footer(help_footer(""));
    // For checking a command line, as the tests of the manual do.
    app_.add_flag("--parse-only", arguments.parse_only)->group("");
    // These mean the same for every command, so they may stand before or after it.
    app_.fallthrough();
    app_.add_flag("--json", arguments.json, "Print one JSON document on standard output");
    app_.add_option("--store", arguments.store, "The registry (default: $WHEELGRID_STORE)");
    app_.add_option("-f,--file", arguments.file, "The matrix file (default: wheelgrid.toml)");
    app_.add_option("--profile", arguments.profile,
                    "Lay [profile.NAME] over the matrix file; repeatable")
        ->join(',');

    add_first_steps();
    auto& plan = command(app_, "plan", "List the cells and their builds", plan_command);
    add_resolving(plan);
    plan.add_flag("--resolve", arguments.resolve, "Also lock their inputs, and say what is cached");
    plan.add_option("--format", arguments.format,
                    "github begins a run, and deals its jobs to runners")
        ->check(CLI::IsMember({"text", "json", "github"}));
    add_build();
    add_resolving(command(app_, "explain", "Say why cells would build again", explain_command));
    command(app_, "runs", "List earlier runs", runs_command);
    command(app_, "cancel", "Stop a run, and keep what it has finished", cancel_command)
        .add_option("run", arguments.run, "A run's id, or `latest`")
        ->required();
    auto& convert =
        command(app_, "import", "Print a matrix file for a GitHub workflow's job", import_command);
    convert.add_option("workflow", arguments.subject, "A workflow file")->required();
    convert.add_option("--job", arguments.job, "The job's id, if several have a matrix");
    auto& logs = command(app_, "logs", "Print the log of a cell", logs_command);
    logs.add_option("cell", arguments.subject, "The cell's name")->required();
    add_run(logs);
    add_inspection();
    add_release();
    add_artifacts();
    add_audit();
    add_stamp();
    command(app_, "schema", "Print a JSON Schema of the matrix file, for editors", schema_command);
    command(app_, "completion", "Print a shell's completion script", completion_command)
        .add_option("shell", arguments.subject, "bash, zsh or fish")
        ->required();
    command(app_, "worker", "Do one job on a Slurm node", worker_command)
        .group("")
        ->add_option("folder", arguments.subject)
        ->required();
  }

  [[nodiscard]] CommandShape shape() const { return shape_of(app_); }

  /// Null when the command line asked for help or the version, which is printed by then.
  Handler parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& success) {
      app_.exit(success);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      throw Error(error.what(), "see `wheelgrid --help` or `wheelgrid COMMAND --help`",
                  Fault::usage);
    }
    const CLI::App* chosen = &app_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    if (handlers_.contains(chosen)) return handlers_[chosen];
    Strings names;
    for (const CommandShape& sub : shape_of(*chosen).commands) names.push_back(sub.name);
    throw Error("a command is missing", "choose from: " + join(names, ", "), Fault::usage);
  }

 private:
  CLI::App& command(CLI::App& parent, const char* name, const char* summary, Handler handler) {
    parent.require_subcommand(0, 1);
    CLI::App* sub = parent.add_subcommand(name, summary);
    sub->footer(help_footer(&parent == &app_ ? name : parent.get_name() + ' ' + name));
    handlers_[sub] = handler;
    return *sub;
  }

  /// Takes one value each time that it is given, so that it never swallows a cell name.
  static void add_repeatable(CLI::App& app, const char* name, Strings& values, const char* help) {
    app.add_option(name, values, help)->allow_extra_args(false);
  }

  void add_run(CLI::App& app) {
    app.add_option("--run", arguments_.run, "A run's id, or `latest`");
  }

  void add_settings(CLI::App& app) {
    add_repeatable(app, "--set", arguments_.assignments, "KEY=VALUE: change one setting");
    app.add_option("--engine", arguments_.engine, "What runs the jobs; host has no isolation")
        ->check(CLI::IsMember({"auto", "sandbox", "docker", "podman", "host"}));
  }

  void add_selection(CLI::App& app) {
    app.add_option("cells", arguments_.names, "Only the cells whose names match these globs");
    add_repeatable(app, "--only", arguments_.only, "AXIS=GLOB[,GLOB]: only the cells that match");
    add_settings(app);
  }

  /// The options of every command that runs or looks up jobs.
  void add_job_options(CLI::App& app) {
    add_selection(app);
    app.add_option("-o,--out", arguments_.out, "The output folder (default: wheelhouse)");
    app.add_flag("--no-test", arguments_.no_test, "Leave out the test step");
    add_repeatable(app, "--label", arguments_.labels, "A label of this machine, for runs-on");
    app.add_option("--remote-cache", arguments_.remote_cache,
                   "A folder or rclone remote of locks and finished jobs");
    app.add_option("--ccache-remote", arguments_.ccache_remote,
                   "A folder or URL for ccache's remote storage");
    app.add_flag("--remote-read-only", arguments_.remote_read_only, "Write to neither of those");
  }

  void add_first_steps() {
    auto& init = command(app_, "init", "Write a first matrix file for a project", init_command);
    init.add_option("source", arguments_.subject, "Its folder or sdist (default: this folder)");
    init.add_flag("--github", arguments_.github, "Write a GitHub Actions workflow for it");
    init.add_flag("--force", arguments_.force, "Replace the file");
    auto& doctor =
        command(app_, "doctor", "Say which cells this machine can build and test", doctor_command);
    add_selection(doctor);
    add_repeatable(doctor, "--label", arguments_.labels, "A label of this machine, for runs-on");
  }

  void add_inspection() {
    auto& shell =
        command(app_, "shell", "Open a shell in a cell's build environment", shell_command);
    shell.add_option("cell", arguments_.subject, "The cell's name")->required();
    shell.add_option("-c,--command", arguments_.command, "Run this in place of a shell");
    shell.add_option("-o,--out", arguments_.out, "The output folder that its build had");
    add_settings(shell);
    auto& report = command(app_, "report", "Write a page about a run", report_command);
    report.add_option("run", arguments_.run, "A run's id (default: `latest`)");
    report.add_option("--format", arguments_.format, "Default: html, or markdown for a .md file")
        ->check(CLI::IsMember({"html", "markdown"}));
    report.add_option("-o,--out", arguments_.out, "The file to write");
  }

  void add_resolving(CLI::App& app) {
    add_job_options(app);
    app.add_option("--date", arguments_.date, "YYYY-MM-DD, for run.date (default: today in UTC)");
    app.add_flag("--refresh", arguments_.refresh, "Lock toolchains, images and packages anew");
  }

  void add_build() {
    auto& build = command(app_, "build", "Build and test the cells, and register their wheels",
                          build_command);
    add_resolving(build);
    build.add_flag("--force", arguments_.force, "Build cells that are cached too");
    build.add_option("--group", arguments_.group, "Supersede the running builds of this group");
    auto* run = build.add_option("--run", arguments_.run, "A run from `plan --format github`");
    auto* shard = build.add_option("--shard", arguments_.shard, "Do only this share of that run");
    run->needs(shard->needs(run));
    for (const char* fixed : {"cells", "--only", "--set", "--date", "--refresh", "--no-test"})
      shard->excludes(fixed);
    auto& rebuild = command(app_, "rebuild", "Run cells of an earlier run again, from its record",
                            rebuild_command);
    rebuild.add_option("run", arguments_.run, "A run's id, or `latest`")->required();
    add_job_options(rebuild);
    rebuild.add_flag("--check", arguments_.check, "Only say which files differ from the run's");
    for (CLI::App* sub : {&build, &rebuild}) {
      sub->add_option("-j,--jobs", arguments_.threads, "Compiler threads over all cells")
          ->check(CLI::Range(1, 4096));
      sub->add_option("--executor", arguments_.executor, "Where the jobs run")
          ->check(CLI::IsMember({"local", "slurm"}));
      sub->add_option("--memory", arguments_.memory, "Memory over all cells, as in 16GiB");
    }
  }

  void add_release() {
    ReleaseArguments& release = arguments_.release;
    auto& publish = command(app_, "publish", "Put a whole run on a package index", publish_command);
    publish.add_option("run", arguments_.run, "A run's id (default: `latest`)");
    publish.add_flag("--flat", release.flat, "All files in one folder, as for a release page");
    publish.add_flag("--allow-partial", release.allow_partial,
                     "Leave out the cells that are missing");
    publish.add_flag("--allow-untested", release.allow_untested,
                     "Take cells whose test did not run");
    publish.add_option("--max-size", arguments_.max_size, "The target's limit for one file");
    auto& promote = command(app_, "promote", "Copy a version from the test channel to release",
                            promote_command);
    auto& yank = command(app_, "yank", "Have installers pass over a version", yank_command);
    yank.add_option("--reason", release.reason, "What installers tell those who pin it");
    yank.add_option("--channel", release.channel, "Only there")
        ->check(CLI::IsMember({"nightly", "test", "release"}));
    yank.add_flag("--undo", arguments_.undo, "Take the mark off");
    for (CLI::App* sub : {&promote, &yank}) {
      sub->add_option("version", arguments_.subject,
                      "1.2.0, 1.2.0+cu126, NAME==1.2.0 or a file name")
          ->required();
    }
    for (CLI::App* sub : {&publish, &promote, &yank}) {
      sub->add_option("--to", release.to,
                      "A folder, an rclone remote, or for publish an upload URL")
          ->required();
      sub->add_flag("--dry-run", arguments_.dry_run, "Only list what would change");
    }
  }

  void add_audit() {
    auto& audit = command(app_, "audit", "Check any wheel, with no GPU or toolkit", audit_command);
    AuditArguments& expect = arguments_.audit;
    audit.add_option("wheels", arguments_.names, "Wheel files")->required();
    audit.add_option("--accel", expect.accel, "What it must be built for, as in cu126");
    audit.add_option("--gpu-archs", expect.gpu_archs,
                     "Targets that it must have, as in 8.0,9.0+PTX");
    audit.add_option("--gpu", expect.gpu, "A card that it must run on: T4, 8.6, gfx942");
    audit.add_option("--manylinux", expect.manylinux, "A policy that it must fit, as in 2_28");
    audit.add_option("--max-size", expect.max_size, "As in 100MB");
    add_repeatable(audit, "--require-symbol", expect.symbols, "A demangled name or a glob");
    add_repeatable(audit, "--external", expect.external, "A library that is there at run time");
    add_repeatable(audit, "--skip", expect.skip, "A check to leave out");
  }

  void add_stamp() {
    auto& stamp =
        command(app_, "stamp", "Copy a wheel under another version or tag", stamp_command);
    StampArguments& wanted = arguments_.stamp;
    stamp.add_option("wheel", arguments_.subject, "A wheel file, which stays as it is")->required();
    stamp.add_option("--set-version", wanted.version, "As in 1.2.0.dev20261225");
    stamp.add_option("--local", wanted.local, "The local version, as in cu126");
    stamp.add_option("--build-tag", wanted.build_tag, "As in 2");
    stamp.add_option("--platform-tag", wanted.platform_tag, "As in manylinux_2_28_x86_64");
    stamp.add_option("-o,--out", arguments_.out, "The folder to write to (default: the wheel's)");
    stamp.add_flag("--force", arguments_.force, "Replace a file of the new name");
  }

  void add_artifacts() {
    CLI::App& artifacts = *app_.add_subcommand("artifacts", "Look into the registry");
    artifacts.footer(help_footer("artifacts"));
    const char* subject = "A digest or its start, a cell, a file name or a label";
    auto& list = command(artifacts, "list", "List registered files", artifacts_list_command);
    list.add_option("artifact", arguments_.names, subject);
    auto& show = command(artifacts, "show", "Show a file and its inputs", artifacts_show_command);
    show.add_option("artifact", arguments_.subject, subject)->required();
    auto& get = command(artifacts, "get", "Copy files out of the store", artifacts_get_command);
    get.add_option("artifact", arguments_.subject, subject)->required();
    get.add_option("-o,--out", arguments_.out, "The folder to copy to (default: this one)");
    get.add_flag("--force", arguments_.force, "Replace a file that has other bytes");
    auto& add = command(artifacts, "add", "Audit and register files built elsewhere",
                        artifacts_add_command);
    add.add_option("cell", arguments_.subject, "The cell that they are for")->required();
    add.add_option("files", arguments_.names, "Its wheels and other files")->required();
    add.add_option("-o,--out", arguments_.out, "The output folder (default: wheelhouse)");
    auto& pin = command(artifacts, "pin", "Keep files from expiring", artifacts_pin_command);
    pin.add_option("artifact", arguments_.subject, subject)->required();
    pin.add_flag("--undo", arguments_.undo, "Let them expire again");
    auto& send = command(artifacts, "export", "Write a run and all its files to one archive",
                         artifacts_export_command);
    send.add_option("--to,-o,--out", arguments_.out, "The archive, a .tar.zst")->required();
    add_repeatable(send, "--since", arguments_.since,
                   "Leave out the files of this archive, or of a folder of them");
    command(artifacts, "import", "Take in archives, and join the pieces of a run",
            artifacts_import_command)
        .add_option("archives", arguments_.names, "Archives, or folders of them")
        ->required();
    send.add_option("run,--run", arguments_.run, "A run's id (default: `latest`)");
    for (CLI::App* sub : {&list, &show, &get, &add, &pin}) add_run(*sub);
    auto& gc = command(artifacts, "gc", "Free the space of expired runs and idle caches",
                       artifacts_gc_command);
    gc.add_option("--older-than", arguments_.older_than,
                  "Also expire runs and caches of this age, as in 30d");
    gc.add_option("--max-size", arguments_.max_size, "Expire the oldest runs until the store fits");
    gc.add_option("--cache-size", arguments_.cache_size, "Trim the cache until it fits");
    gc.add_flag("--trust-clock", arguments_.trust_clock,
                "Count a long pause towards the age of runs");
    gc.add_flag("--trust-registry", arguments_.trust_registry,
                "Delete the files that a damaged registry has forgotten");
    gc.add_flag("--dry-run", arguments_.dry_run, "Only list what would go");
    command(artifacts, "verify", "Hash every stored file again", artifacts_verify_command);
  }

  Arguments& arguments_;
  CLI::App app_{"Builds a matrix of GPU wheels in containers, and registers them by sha256.",
                "wheelgrid"};
  std::map<const CLI::App*, Handler> handlers_;
};

int report_error(const Error& error, bool json) {
  for (const Diagnostic& diagnostic : error.diagnostics()) print(stderr, render(diagnostic));
  if (json) print(stdout, error_json(error));
  if (error.fault() == Fault::unavailable) return exit_code::no_runner;
  return error.fault() == Fault::usage ? exit_code::usage : exit_code::failed;
}

}  // namespace
}  // namespace wheelgrid

int main(int argc, char** argv) {
  using namespace wheelgrid;
  // libarchive converts the file names in sdists to the locale's encoding.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
  Arguments arguments{.program = argc > 0 ? argv[0] : "wheelgrid"};
  try {
    CommandLine command_line(arguments);
    if (argc > 1 && argv[1] == std::string_view("__complete")) {
      for (const std::string& word : complete(command_line.shape(), {argv + 2, argv + argc}))
        print(stdout, word + '\n');
      return exit_code::done;
    }
    const Handler handler = command_line.parse(argc, argv);
    return handler != nullptr && !arguments.parse_only ? handler(arguments) : exit_code::done;
  } catch (const Cancelled&) {
    return exit_code::signal_base + SIGINT;
  } catch (const std::exception& error) {
    return report_error(as_error(error), arguments.json);
  }
}
