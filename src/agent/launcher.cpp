#include "agent/launcher.hpp"

#include "agent/compile_rules.hpp"
#include "agent/session.hpp"
#include "base/spawn.hpp"

namespace wheelgrid {
namespace {

/// Set while a compiler runs, to the call's own folder.
constexpr const char* compiling = "WHEELGRID_COMPILING";
constexpr const char* depfile_variable = "WHEELGRID_DEPFILE";
constexpr const char* settings_name = "cache/settings";

/// What decides a compile, though its arguments do not show it.
std::string hidden_inputs(const Rewritten& call, const Variables& env, const fs::path& job) {
  std::string text;
  for (const std::string& folder : call.include_folders)
    text += describe_include_folder(folder, job);
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "PTXAS_FLAGS",
                           "CUDAFE_FLAGS", "INCLUDES", "SYSTEM_INCLUDES", "CCC_OVERRIDE_OPTIONS",
                           "HIP_DEVICE_LIB_PATH", "SOURCE_DATE_EPOCH"}) {
    text += (env.contains(name) ? env.at(name) : "") + '\n';
  }
  return text;
}

void report_result(const fs::path& statistics, const fs::path& job) {
  if (!fs::exists(statistics)) return;
  std::string source;
  for (const std::string& line : tokens(read_file(statistics), "\n")) {
    if (line.starts_with("# ")) source = fs::path(line.substr(2)).filename();
    if (line == "direct_cache_hit") Events::report(job, {Event::Kind::cache_hit, source});
    if (line == "cache_miss") Events::report(job, {Event::Kind::cache_miss, source});
  }
}

}  // namespace

std::string launcher_text(const std::string& kind, const std::string& compiler,
                          const std::string& agent) {
  return "#!" + agent + " launch\n" + kind + '\n' + compiler + '\n';
}

// Plain lines, since every compile reads them.
void LauncherSettings::write(const fs::path& job) const {
  write_file(job / settings_name, join({ccache, cache_folder, python_headers}, "\n"));
}

std::optional<LauncherSettings> LauncherSettings::read(const fs::path& job) {
  if (!fs::exists(job / settings_name)) return std::nullopt;
  const Strings lines = split(read_file(job / settings_name), '\n');
  return LauncherSettings{lines.at(0), lines.at(1), lines.at(2)};
}

Variables ccache_variables(Variables env, const std::string& kind, const LauncherSettings& settings,
                           const fs::path& job, const fs::path& scratch) {
  std::erase_if(env, [](const auto& entry) { return entry.first.starts_with("CCACHE_"); });
  env.insert({{"CCACHE_CONFIGPATH", "/dev/null"},
              {"CCACHE_DIR", settings.cache_folder},
              {"CCACHE_MAXSIZE", "20GiB"},
              {"CCACHE_TEMPDIR", scratch},
              {"CCACHE_STATSLOG", scratch / "statistics"},
              {"CCACHE_DEPEND", "1"},
              {"CCACHE_PREFIX_CPP", "false"},
              {"CCACHE_NOINODECACHE", "1"},
              {"CCACHE_UMASK", "022"},
              {"CCACHE_COMPILERTYPE", kind},
              {"CCACHE_COMPILERCHECK", "content"},
              {"CCACHE_IGNOREOPTIONS", "--threads=*"},
              {"CCACHE_EXTRAFILES", join({job / "cache/surroundings", scratch / "inputs"}, ":")}});
  if (const auto remote = env.find("WHEELGRID_CCACHE_REMOTE");
      remote != env.end() && !remote->second.empty())
    env["CCACHE_REMOTE_STORAGE"] = remote->second;
  env[compiling] = scratch;
  return env;
}

int launch(const fs::path& file, Strings arguments, Variables env, const fs::path& job) {
  const Strings lines = split(read_file(file), '\n');
  const std::string& kind = lines.at(1);
  if (!lines.at(2).empty()) arguments.insert(arguments.begin(), lines[2]);
  const Strings given(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());

  // nvcc calls the host compiler on temporary files.
  const auto settings =
      env.emplace(compiling, "uncached").second ? LauncherSettings::read(job) : std::nullopt;
  const CompileCall call = settings ? classify_call(given, fs::current_path()) : CompileCall();
  if (!call.is_cached) replace_process(arguments, env);

  const TemporaryFolder scratch(job / "cache/calls");
  const Rewritten rewritten = rewrite_arguments(
      given, kind == "nvcc", {settings->python_headers, job / "cache/python"}, scratch.path());
  write_file(scratch.path() / "inputs", hidden_inputs(rewritten, env, job));

  Child ccache{{settings->ccache, arguments[0]},
               ccache_variables(std::move(env), kind, *settings, job, scratch.path())};
  append(ccache.argv, rewritten.arguments);
  const std::string depfile =
      call.depfile.empty() ? (scratch.path() / "depends").string() : call.depfile;
  if (!call.lists_dependencies) ccache.argv.emplace_back("-MD");
  if (call.depfile.empty()) append(ccache.argv, {"-MF", depfile});
  if (kind == "clang" && call.offloads) {
    ccache.env["CCACHE_PREFIX"] = std::string(agent_in_container) + " all-passes";
    ccache.env[depfile_variable] = depfile;
  }

  const int exit_code = run_attached(ccache);
  tell_of_signal(exit_code);
  if (call.is_counted) report_result(scratch.path() / "statistics", job);
  return exit_code;
}

int run_all_passes(const Strings& command, Variables env) {
  const fs::path headers = fs::path(env.at(compiling)) / "headers";
  const fs::path depfile = env.at(depfile_variable);
  env["CC_PRINT_HEADERS"] = "1";
  env["CC_PRINT_HEADERS_FILE"] = headers;
  const int exit_code = run_attached({command, env});
  tell_of_signal(exit_code);
  if (exit_code == 0 && fs::exists(headers))
    Owned::requested(depfile).write(with_all_headers(read_file(depfile), read_file(headers)));
  return exit_code;
}

}  // namespace wheelgrid
