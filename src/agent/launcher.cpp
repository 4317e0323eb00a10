#include "agent/launcher.hpp"

#include <chrono>

#include "agent/compile/compile.hpp"
#include "agent/compile/host_flags.hpp"
#include "agent/compile_rules.hpp"
#include "agent/jobserver.hpp"
#include "agent/pretend.hpp"
#include "agent/session.hpp"
#include "base/spawn.hpp"

namespace wheelgrid {
namespace {

/// Set while a compiler runs, to the call's own folder.
constexpr const char* compiling = "WHEELGRID_COMPILING";
constexpr const char* settings_name = "cache/settings";
/// In the call's folder, what compile_for_ccache has done.
constexpr const char* verdict_name = "verdict";

/// What decides a compile, though ccache would not hash it.
std::string hidden_inputs(const Rewritten& call, const Variables& env, const fs::path& job) {
  // It takes -dc for -c, and so answers with an object that is not relocatable.
  std::string text =
      contains(call.arguments, "-dc") || contains(call.arguments, "--device-c") ? "-dc\n" : "";
  for (const std::string& folder : call.include_folders)
    text += describe_include_folder(folder, job);
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "PTXAS_FLAGS",
                           "CUDAFE_FLAGS", "INCLUDES", "SYSTEM_INCLUDES", "CCC_OVERRIDE_OPTIONS",
                           "HIP_DEVICE_LIB_PATH", "SOURCE_DATE_EPOCH"}) {
    text += (env.contains(name) ? env.at(name) : "") + '\n';
  }
  return text;
}

/// Where and how ccache stores, for objects and for steps alike.
Variables storage_variables(const Variables& env, const LauncherSettings& settings,
                            const fs::path& scratch) {
  Variables storage = {{"CCACHE_CONFIGPATH", "/dev/null"}, {"CCACHE_DIR", settings.cache_folder},
                       {"CCACHE_MAXSIZE", "20GiB"},        {"CCACHE_TEMPDIR", scratch},
                       {"CCACHE_NOINODECACHE", "1"},       {"CCACHE_UMASK", "022"}};
  if (const auto remote = env.find("WHEELGRID_CCACHE_REMOTE");
      remote != env.end() && !remote->second.empty())
    storage["CCACHE_REMOTE_STORAGE"] = remote->second;
  return storage;
}

CompileContext context_of(Variables env, const LauncherSettings& settings, const fs::path& job,
                          const fs::path& scratch) {
  env[compiling] = scratch;
  return {.env = std::move(env),
          .scratch = scratch,
          .pool = settings.pool,
          .places = {job / "cache/python", {"/opt", "/usr", job / "venv"}}};
}

Compiled compile(const std::string& kind, const Strings& command, const CompileContext& context) {
  if (kind == "nvcc") return compile_cuda(command, context);
  const CompileCall call = classify_call(command, {});
  if (kind == "clang" && call.offloads) return compile_hip(command, call.depfile, context);
  return compile_host(command, context);
}

/// What became of a call, going by ccache's counters and by what it has had us do.
Event account_for(const fs::path& scratch) {
  const auto content = [&](const char* name) {
    return fs::exists(scratch / name) ? read_file(scratch / name) : "";
  };
  Strings counters = tokens(content("statistics"), "\n");
  std::erase_if(counters, [](const std::string& line) {
    return matches_any(line, {"# *", "*_storage_*", "*_cache_miss"});
  });
  if (contains(counters, "direct_cache_hit")) return {Event::Kind::cache_hit};
  const Strings verdict = unpack(content(verdict_name)).value_or(Strings());
  const std::string reason = verdict.size() == 2 ? verdict[1] : "";
  if (!reason.empty() && verdict[0] == "hit") return {Event::Kind::cache_hit, {}, reason};
  if (contains(counters, "cache_miss")) return {Event::Kind::cache_miss, {}, reason};
  return {Event::Kind::uncached, {}, "ccache reports " + join(counters, ", ")};
}

std::pair<int, Event> run_ccache(const std::string& kind, Strings command, const CompileCall& call,
                                 const Variables& env) {
  const fs::path scratch = env.at(compiling);
  if (!call.lists_dependencies) command.emplace_back("-MD");
  if (call.depfile.empty()) append(command, {"-MF", scratch / "depends"});
  Child ccache{command, env};
  ccache.env["CCACHE_PREFIX"] = std::string(agent_in_container) + " compile " + kind;
  const int exit_code = run_attached(ccache);
  return {exit_code, account_for(scratch)};
}

std::pair<int, Event> carry_out_call(const std::string& kind, Strings command,
                                     const CompileCall& call, const LauncherSettings& settings,
                                     Variables env, const fs::path& job) {
  const TemporaryFolder scratch(job / "cache/calls");
  if (!call.is_cached()) {
    const CompileContext context = context_of(std::move(env), settings, job, scratch.path());
    return {compile_plainly(command, context, {}).exit_code,
            {Event::Kind::uncached, {}, call.refusal}};
  }

  // With a cache or without, since both must give the same bytes.
  Rewritten rewritten =
      rewrite_arguments({command.begin() + 1, command.end()}, kind == "nvcc",
                        {settings.python_headers, job / "cache/python"}, scratch.path());
  Strings& arguments = rewritten.arguments;
  if (kind != "nvcc") arguments = with_one_overflow_rule(arguments, kind == "clang");
  if (kind == "clang") arguments = with_stable_unit_id(arguments, fs::current_path());
  command.resize(1);
  append(command, arguments);
  if (settings.ccache.empty()) {
    const CompileContext context = context_of(std::move(env), settings, job, scratch.path());
    return {compile(kind, command, context).exit_code,
            {Event::Kind::uncached, {}, "the compiler cache is off"}};
  }

  write_file(scratch.path() / "inputs", hidden_inputs(rewritten, env, job));
  command.insert(command.begin(), settings.ccache);
  return run_ccache(kind, command, call,
                    ccache_variables(std::move(env), kind, settings, job, scratch.path()));
}

}  // namespace

std::string launcher_text(const std::string& kind, const std::string& compiler,
                          const std::string& agent) {
  return "#!" + agent + " launch\n" + kind + '\n' + compiler + '\n';
}

// Plain lines, since every compile reads them.
void LauncherSettings::write(const fs::path& job) const {
  write_file(job / settings_name,
             join({ccache, cache_folder, python_headers, pool.file, std::to_string(pool.cores),
                   std::to_string(pool.memory), std::to_string(pool.memory_per_step),
                   std::to_string(pool.own_cores), join(flags.targets, " "),
                   flags.enforces_targets ? "1" : "", std::to_string(flags.cxx_standard)},
                  "\n"));
}

std::optional<LauncherSettings> LauncherSettings::read(const fs::path& job) {
  if (!fs::exists(job / settings_name)) return std::nullopt;
  const Strings lines = split(read_file(job / settings_name), '\n');
  return LauncherSettings{lines.at(0),
                          lines.at(1),
                          lines.at(2),
                          {.file = lines.at(3),
                           .cores = std::stoi(lines.at(4)),
                           .memory = std::stoull(lines.at(5)),
                           .memory_per_step = std::stoull(lines.at(6)),
                           .own_file = job / "cache/cores",
                           .own_cores = std::stoi(lines.at(7))},
                          {tokens(lines.at(8)), !lines.at(9).empty(), std::stoi(lines.at(10))}};
}

Variables ccache_variables(Variables env, const std::string& kind, const LauncherSettings& settings,
                           const fs::path& job, const fs::path& scratch) {
  std::erase_if(env, [](const auto& entry) { return entry.first.starts_with("CCACHE_"); });
  env.merge(storage_variables(env, settings, scratch));
  env.insert(
      {{"CCACHE_STATSLOG", scratch / "statistics"},
       {"CCACHE_DEPEND", "1"},
       {"CCACHE_PREFIX_CPP", "false"},
       // A header's ctime moves whenever another job makes or removes a hard link to it.
       {"CCACHE_SLOPPINESS", "include_file_ctime"},
       {"CCACHE_COMPILERTYPE", kind},
       {"CCACHE_COMPILERCHECK", "content"},
       {"CCACHE_IGNOREOPTIONS", "--threads=*"},
       {"CCACHE_EXTRAFILES",
        join({job / "cache/toolchain", job / "cache/header-names", scratch / "inputs"}, ":")}});
  env[compiling] = scratch;
  return env;
}

int launch(const fs::path& file, Strings arguments, Variables env, const fs::path& job) {
  const Strings lines = split(read_file(file), '\n');
  if (!lines.at(2).empty()) arguments.insert(arguments.begin(), lines[2]);
  Strings given(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
  forget_ninja_jobserver(env);

  // nvcc calls the host compiler on temporary files.
  const auto settings =
      env.emplace(compiling, "uncached").second ? LauncherSettings::read(job) : std::nullopt;
  if (settings && !arguments.empty()) {
    const Policed policed = apply_policy(given, lines[1] == "nvcc", settings->flags);
    for (const std::string& target : policed.dropped)
      Events::report(job, {Event::Kind::dropped, target});
    given = policed.arguments;
    if (lines[1] == "nvcc") pretend_to_probe(given, fs::current_path(), job);
    arguments.resize(1);
    append(arguments, given);
  }
  const CompileCall call = classify_call(given, settings ? fs::current_path() : "");
  if (settings && call.is_counted && !call.source.empty() && (lines[1] == "nvcc" || call.offloads))
    Events::report(job, {Event::Kind::gpu_compiler, call.source});
  if (settings && call.is_counted && !call.source.empty() && targets_own_cpu(given))
    Events::report(job, {Event::Kind::native_cpu, fs::path(call.source).filename()});
  if (!settings || (!call.is_cached() && (!call.is_counted || call.source.empty())))
    replace_process(arguments, env);

  const auto start = std::chrono::steady_clock::now();
  auto [exit_code, event] =
      carry_out_call(lines[1], arguments, call, *settings, std::move(env), job);
  tell_of_signal(exit_code);
  event.text = call.source.empty() ? "?" : call.source;
  event.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (call.is_counted && (exit_code == 0 || event.kind != Event::Kind::uncached))
    Events::report(job, event);
  return exit_code;
}

int compile_for_ccache(const std::string& kind, const Strings& command, Variables env,
                       const fs::path& job) {
  const fs::path scratch = env.at(compiling);
  const LauncherSettings settings = LauncherSettings::read(job).value();
  Variables storage = storage_variables(env, settings, scratch);
  storage["PATH"] = "/usr/bin:/bin";
  const CcacheSteps cache(settings.ccache, storage, read_file(job / "cache/toolchain"), scratch);
  // ccache may call a second time, with other flags.
  const TemporaryFolder own(scratch);
  CompileContext context = context_of(std::move(env), settings, job, own.path());
  context.cache = &cache;
  const Compiled compiled = compile(kind, command, context);
  Owned::requested(scratch / verdict_name)
      .write(pack({compiled.is_hit ? "hit" : "miss", compiled.reason}));
  return compiled.exit_code;
}

}  // namespace wheelgrid
