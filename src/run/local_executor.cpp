#include "run/local_executor.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "base/units.hpp"

namespace wheelgrid {
namespace {

std::optional<Outcome> outcome_or_error(const std::function<std::optional<Outcome>()>& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    return Outcome{Status::cancelled};
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    if (error.fault() == Fault::unavailable) {
      return Outcome{Status::no_runner, Reason::none, error.what(), error.hint()};
    }
    const Reason reason = error.fault() == Fault::disk_full ? Reason::disk_full : Reason::toolchain;
    return Outcome{Status::failed, reason, error.what(), error.hint()};
  }
}

/// Adds the cause that the end of a failed job's log gives away.
void diagnose(Outcome& outcome, const Strings& tail, const Recipe& recipe) {
  const std::string text = lower(join(tail, "\n"));
  const auto says = [&](const char* phrase) { return text.find(phrase) != std::string::npos; };
  if (says("no space left on device") || says("disk quota exceeded")) {
    outcome.reason = Reason::disk_full;
    outcome.hint = os_error("write", ENOSPC).hint();
  } else if (outcome.reason == Reason::build && outcome.hint.empty() && !recipe.network &&
             (says("resolve host") || says("name resolution") || says("failure resolving") ||
              says("network is unreachable"))) {
    outcome.hint = "a build has no network unless build.network = true";
  }
}

}  // namespace

LocalExecutor::LocalExecutor(Site& site, Sources& sources, std::vector<Job>& jobs,
                             ExecutorOptions options, Observer& observer)
    : site_(site),
      sources_(sources),
      jobs_(jobs),
      options_(std::move(options)),
      observer_(observer),
      resolver_(site, options_.refresh),
      rations_(resolver_.locks(), options_.budget, options_.matrix_file),
      guard_(options_.budget.memory),
      attempts_(jobs.size()) {}

void LocalExecutor::begin(std::size_t task, const std::stop_token& stop) {
  Job& job = jobs_[task];
  job.attempt = {.id = random_hex(24),
                 .run = site_.run,
                 .step = job.step,
                 .name = job.name,
                 .key = job.attempt.key,
                 .source_blob = job.source.archive,
                 .source_commit = job.source.commit,
                 .impure = job.attempt.impure,
                 .started = utc_now()};
  Strings secrets;
  for (const std::string& name : job.build->recipe.secrets) {
    secrets.push_back(host_variable(name.c_str()));
  }
  const fs::path file = options_.survey ? "" : site_.store.live_log(site_.run, job.name);
  attempts_[task].log = std::make_unique<JobLog>(job.name, file, secrets, observer_, stop);
}

std::optional<Outcome> LocalExecutor::prepare(std::size_t task, const std::stop_token& stop) {
  begin(task, stop);
  Job& job = jobs_[task];
  Attempt& attempt = attempts_[task];
  return guarded(task, [&]() -> std::optional<Outcome> {
    if (job.step == Step::build) {
      resolve_build(job, attempt);
    } else {
      attempt.manifest =
          finish_manifest(job.build->recipe, *job.finishing, !job.build->inputs.empty(),
                          jobs_[job.needs.at(0)].attempt);
    }
    if (look_up(job, attempt.manifest)) return Outcome{Status::cached};
    if (options_.survey) return Outcome{Status::not_run};
    if (job.step == Step::build) return std::nullopt;
    return finish(job, attempt);
  });
}

Limits LocalExecutor::limits(std::size_t task) {
  const PlannedBuild& build = *jobs_[task].build;
  attempts_[task].limits = build.limits;
  // A store that cannot be read fails the job a moment later, with the cause.
  outcome_or_error([&] {
    attempts_[task].limits = rations_.limits_for(build);
    return std::nullopt;
  });
  return attempts_[task].limits;
}

std::optional<Outcome> LocalExecutor::execute(std::size_t task, int threads,
                                              const std::stop_token& stop) {
  Job& job = jobs_[task];
  Attempt& attempt = attempts_[task];
  bool again = false;
  auto outcome = guarded(task, [&] {
    Outcome built = build(job, attempt, threads);
    if (built.status == Status::built) rations_.remember(*job.build);
    again = built.reason == Reason::oom &&
            rations_.tighten(*job.build, threads, attempt.limits.memory_per_thread);
    if (again) {
      attempt.log->warn(fmt::format("{}: oom: {}; trying again {}", job.name, built.message,
                                    threads > 1 ? fmt::format("with {}", threads / 2) : "alone"),
                        "a larger build.memory-per-job spares the first try");
    }
    return built;
  });
  if (!again || !job.is_recorded()) return outcome;
  job.failed_attempts.push_back(job.attempt.id);
  job.log_tail.clear();
  begin(task, stop);
  return std::nullopt;
}

void LocalExecutor::resolve_build(Job& job, Attempt& attempt) {
  const Recipe& recipe = job.build->recipe;
  for (const std::string& label : recipe.runs_on) {
    if (contains(options_.labels, label)) continue;
    throw Error(fmt::format("this build needs a machine with the label \"{}\"", label),
                "if this is one, add --label " + shell_quote(label), Fault::unavailable);
  }
  std::map<std::string, std::string> inputs;
  for (std::size_t i = 0; i < job.needs.size(); ++i) {
    for (const StoredFile& file : jobs_[job.needs[i]].attempt.outputs) {
      if (!is_internal(file.name))
        inputs[job.build->inputs[i].folder + '/' + file.name] = file.sha256;
    }
  }
  attempt.manifest = resolver_.resolve(recipe, job.source, inputs, *attempt.log);
  const Root root =
      deserialize<EnvironmentLock>(site_.store.blobs().read(attempt.manifest.environment)).root;
  job.attempt.impure = recipe.network || !recipe.container_args.empty() || root == Root::system ||
                       root == Root::host;
}

bool LocalExecutor::look_up(Job& job, const Manifest& manifest) {
  job.attempt.key = site_.store.blobs().put_text(serialize(manifest));
  auto found = site_.store.find_finished(job.attempt.key);
  if (!found) return false;
  const bool wanted_anew = options_.force || (options_.refresh && found->impure);
  if (wanted_anew && found->run != site_.run) return false;
  job.attempt = std::move(*found);
  return true;
}

StepRequest LocalExecutor::request_for(const Job& build, const Manifest& manifest, JobLog& log) {
  return {.manifest = manifest,
          .source_archive = sources_.sound_archive(build.source.archive, log),
          .uv = resolver_.uv_for(manifest, log),
          .bounds = {build.build->limits.timeout}};
}

Outcome LocalExecutor::finish(Job& job, Attempt& attempt) {
  JobLog& log = *attempt.log;
  const Repairer repair = [&](const StoredFile& wheel, const std::string& command) {
    const auto built = deserialize<Manifest>(site_.store.blobs().read(attempt.manifest.build));
    return run_repair(site_, request_for(jobs_[job.needs.at(0)], built, log),
                      resolver_.repair_tools_for(built, log), wheel, command, log);
  };
  StepResult result = run_finish(site_, attempt.manifest, repair, log);
  job.attempt.outputs = std::move(result.outputs);
  return result.outcome;
}

bool LocalExecutor::claim_key(Job& job, Attempt& attempt) {
  JobLog& log = *attempt.log;
  const fs::path file = site_.store.lock_file(job.attempt.key);
  attempt.key_lock.reset();
  attempt.key_lock.emplace(FileLock::acquire(file, log.stop(), [&] {
    const std::string holder = read_file(file);
    const std::string text = fmt::format("waiting for {}, which has the same inputs",
                                         holder.empty() ? "another job" : holder);
    log.phase(text);
    log.note(text);
  }));
  write_file(file, fmt::format("{} of run {}", job.name, site_.run));
  return look_up(job, attempt.manifest);
}

Outcome LocalExecutor::build(Job& job, Attempt& attempt, int threads) {
  JobLog& log = *attempt.log;
  const std::uint64_t memory =
      attempt.limits.memory_per_thread * static_cast<std::uint64_t>(threads);
  // A backend may find more to ask for once it has the first things, but not for ever.
  constexpr int most_rounds = 4;
  for (int round = 1;; ++round) {
    if (claim_key(job, attempt)) return {Status::cached};
    log.note(fmt::format("key {}; {} of {}, {} of {}", job.attempt.key,
                         count_of(static_cast<std::size_t>(threads), "thread"),
                         options_.budget.threads,
                         format_size(std::min(memory, options_.budget.memory)),
                         format_size(options_.budget.memory)));
    StepRequest request = request_for(job, attempt.manifest, log);
    job.attempt.source_blob = request.source_archive;
    if (attempt.limits.ccache) request.ccache = resolver_.ccache_for(attempt.manifest, log);
    request.bounds = {attempt.limits.timeout, &guard_, memory};
    request.threads = threads;
    request.threads_per_compiler = attempt.limits.threads_per_compiler;
    StepResult result = run_build(site_, request, log);
    job.compiles = job.attempt.compiles = result.compiles;
    if (result.missing_requirements.empty() || round == most_rounds) {
      job.attempt.outputs = std::move(result.outputs);
      return result.outcome;
    }
    attempt.manifest = resolver_.add_backend_requirements(attempt.manifest, job.source,
                                                          result.missing_requirements, log);
    if (look_up(job, attempt.manifest)) return {Status::cached};
  }
}

std::optional<Outcome> LocalExecutor::guarded(std::size_t task,
                                              const std::function<std::optional<Outcome>()>& work) {
  Job& job = jobs_[task];
  Attempt& attempt = attempts_[task];
  const auto start = std::chrono::steady_clock::now();
  std::optional<Outcome> outcome = outcome_or_error(work);
  job.seconds += seconds_since(start);
  outcome = outcome_or_error([&] {
    attempt.log->rest();
    if (options_.survey) return outcome;
    if (outcome && outcome->status != Status::cached) record(job, *attempt.log, *outcome);
    if (outcome) fs::remove(attempt.log->path());
    return outcome;
  });
  if (outcome) {
    attempt.key_lock.reset();
    attempt.log.reset();
  }
  return outcome;
}

void LocalExecutor::record(Job& job, const JobLog& log, Outcome& outcome) {
  outcome.message = log.mask(outcome.message);
  if (outcome.status == Status::failed) {
    job.log_tail = log.tail();
    diagnose(outcome, job.log_tail, job.build->recipe);
  }
  JobRecord attempt = job.attempt;
  attempt.outcome = outcome;
  attempt.seconds = job.seconds;
  if (fs::exists(log.path())) attempt.log_blob = site_.store.blobs().put_file(log.path()).sha256;
  site_.store.record_job(attempt);
  job.attempt = std::move(attempt);
}

}  // namespace wheelgrid
