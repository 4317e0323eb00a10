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

LocalExecutor::LocalExecutor(Site& site, LockBook& locks, Sources& sources, std::vector<Job>& jobs,
                             ExecutorOptions options, Observer& observer)
    : site_(site),
      locks_(locks),
      sources_(sources),
      jobs_(jobs),
      options_(std::move(options)),
      observer_(observer),
      resolver_(site, locks),
      rations_(locks, options_.budget, options_.matrix_file),
      guard_(options_.budget.memory),
      gpus_(options_.gpus, site.cache / "gpus"),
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
  for (const std::string& name : job.recipe().secrets) {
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
    const bool is_supplied = !options_.supplied.empty() && !job.build->is_part;
    if (job.step == Step::build && (is_supplied || job.recipe().target.os != "linux")) {
      return take_from_elsewhere(job, attempt);
    }
    if (job.step != Step::finish) require_runner(job);
    attempt.manifest = manifest_of(job, jobs_, resolver_, site_.store.blobs(), *attempt.log);
    if (look_up(job, attempt.manifest)) return Outcome{Status::cached};
    if (options_.survey) return Outcome{Status::not_run};
    job.attempt.impure = is_impure(attempt.manifest, site_.store.blobs());
    if (job.step != Step::finish) return std::nullopt;
    return finish(job, attempt);
  });
}

void LocalExecutor::require_runner(const Job& job) const {
  if (job.test != nullptr && job.recipe().target.os == "linux") gpus_.require(job.test->gpu);
  for (const std::string& label : job.recipe().runs_on) {
    if (contains(options_.labels, label)) continue;
    throw Error(fmt::format("the {} needs a machine with the label \"{}\"", name(job.step), label),
                "if this is one, add --label " + shell_quote(label), Fault::unavailable);
  }
}

Outcome LocalExecutor::take_from_elsewhere(Job& job, Attempt& attempt) {
  attempt.manifest = foreign_manifest_of(job, site_.store.blobs());
  job.attempt.key = site_.store.blobs().put_text(serialize(attempt.manifest));
  if (!options_.supplied.empty()) {
    job.attempt.outputs = options_.supplied;
    job.attempt.impure = true;
    attempt.log->note("built elsewhere, and added with `wheelgrid artifacts add`");
    return {Status::built};
  }
  // Not even --force can build it here, so what was added for this source stands.
  if (auto added = site_.store.find_finished(job.attempt.key)) {
    job.attempt = std::move(*added);
    return {Status::cached};
  }
  return {Status::no_runner, Reason::none,
          fmt::format("{} cells are not built on Linux", job.recipe().target.os),
          "build it there and use `wheelgrid artifacts add CELL FILE`, or pass --only os=linux"};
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
  auto outcome = guarded(task, [&] {
    return job.step == Step::test ? test(job, attempt) : build(job, attempt, threads);
  });
  if (!outcome || outcome->status != Status::failed || !job.is_recorded()) return outcome;
  const std::string retry = plan_retry(job, attempt, *outcome, threads);
  if (retry.empty()) return outcome;
  observer_.warning({.message = fmt::format("{}: {}: {}; trying again {}", job.name,
                                            name(outcome->reason), outcome->message, retry),
                     .severity = Severity::warning});
  job.failed_attempts.push_back(job.attempt.id);
  job.log_tail.clear();
  begin(task, stop);
  return std::nullopt;
}

std::string LocalExecutor::plan_retry(const Job& job, Attempt& attempt, const Outcome& outcome,
                                      int threads) {
  if (outcome.reason == Reason::oom && job.step == Step::build) {
    if (!rations_.tighten(*job.build, threads, attempt.limits.memory_per_thread)) return {};
    return threads > 1 ? fmt::format("with {}", threads / 2) : "alone";
  }
  if (outcome.reason == Reason::disk_full || attempt.retries == options_.run.retries) return {};
  return fmt::format("({} of {})", ++attempt.retries, options_.run.retries);
}

bool LocalExecutor::is_fresh(const std::string& attempt) {
  const std::scoped_lock lock(mutex_);
  return fresh_.contains(attempt);
}

bool LocalExecutor::look_up(Job& job, const Manifest& manifest) {
  job.attempt.key = site_.store.blobs().put_text(serialize(manifest));
  auto found = site_.store.find_finished(job.attempt.key);
  if (!found) return false;
  const bool wanted_anew = (options_.force && job.step != Step::finish && job.build->is_chosen) ||
                           (locks_.refreshing() && found->impure);
  if (wanted_anew && !is_fresh(found->id)) return false;
  job.attempt = std::move(*found);
  return true;
}

StepRequest LocalExecutor::request_for(const Job& job, const Manifest& manifest, JobLog& log) {
  return {
      .manifest = manifest,
      .source_archive = sources_.sound_archive(job.source.archive, log),
      .uv = resolver_.uv_for(manifest, log),
      .bounds = {(job.test != nullptr ? job.test->limits : job.build->limits).timeout, &guard_}};
}

Outcome LocalExecutor::test(Job& job, Attempt& attempt) {
  JobLog& log = *attempt.log;
  if (claim_key(job, attempt)) return {Status::cached};
  log.note("key " + job.attempt.key);
  GpuPool::Lease lease;
  const GpuClaim claim = [&] {
    if (job.test->gpu.count > 0)
      lease = gpus_.lease(job.test->gpu, options_.run.queue_timeout, log);
    for (const Gpu& gpu : lease.gpus) log.note(fmt::format("on {} ({})", gpu.card.name, gpu.id));
    return lease.gpus;
  };
  StepRequest request = request_for(job, attempt.manifest, log);
  // Nothing is set aside for it. This only keeps a modest test from paying for a greedy build.
  request.bounds.memory = options_.budget.memory / 4;
  return run_test(site_, request, claim, log).outcome;
}

Outcome LocalExecutor::finish(Job& job, Attempt& attempt) {
  JobLog& log = *attempt.log;
  const auto built = deserialize<Manifest>(site_.store.blobs().read(attempt.manifest.build));
  Repairer repair;
  if (built.driver != built_elsewhere) {
    repair = [&](const StoredFile& wheel, const std::string& command) {
      return run_repair(site_, request_for(jobs_[job.needs.at(0)], built, log),
                        resolver_.repair_tools_for(built, log), wheel, command, log);
    };
  }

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
    request.bounds.memory = memory;
    request.threads = threads;
    request.threads_per_compiler = attempt.limits.threads_per_compiler;
    StepResult result = run_build(site_, request, log);
    job.compiles = job.attempt.compiles = result.compiles;
    if (result.outcome.status == Status::built) rations_.remember(*job.build);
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
    diagnose(outcome, job.log_tail, job.recipe());
  }
  JobRecord attempt = job.attempt;
  attempt.outcome = outcome;
  attempt.seconds = job.seconds;
  if (fs::exists(log.path())) attempt.log_blob = site_.store.blobs().put_file(log.path()).sha256;
  {
    const std::scoped_lock lock(mutex_);
    fresh_.insert(attempt.id);
  }
  JobRecord stored = attempt;
  if (options_.trial) stored.key.clear();
  site_.store.record_job(stored);
  job.attempt = std::move(attempt);
}

}  // namespace wheelgrid
