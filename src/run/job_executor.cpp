#include "run/job_executor.hpp"

#include <fmt/core.h>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "transfer/remote_cache.hpp"

namespace wheelgrid {
namespace {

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

/// Unwinds a finish job that was begun outside the budget, and has found that it must repair.
class RepairIsDue : public std::exception {};

}  // namespace

JobExecutor::JobExecutor(const Services& services, std::vector<Job>& jobs, ExecutorOptions options)
    : site_(services.site),
      locks_(services.locks),
      sources_(services.sources),
      remote_(services.remote),
      runner_(services.runner),
      budget_(runner_.budget()),
      jobs_(jobs),
      options_(std::move(options)),
      observer_(services.observer),
      resolver_(site_, locks_),
      rations_(locks_, budget_, options_.matrix_file),
      attempts_(jobs.size()) {}

void JobExecutor::begin(std::size_t task, const std::stop_token& stop) {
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

  const fs::path file =
      options_.purpose != Purpose::run ? "" : site_.store.live_log(site_.run, job.name);
  attempts_[task].log =
      std::make_unique<JobLog>(job.name, file, secrets_of(job.recipe()), observer_, stop);
}

std::optional<Outcome> JobExecutor::prepare(std::size_t task, const std::stop_token& stop) {
  begin(task, stop);
  Job& job = jobs_[task];
  Attempt& attempt = attempts_[task];
  return guarded(task, [&]() -> std::optional<Outcome> {
    if (!job.is_assigned) return take_from_shard(job);
    const bool is_supplied = !options_.supplied.empty() && !job.build->is_part;
    if (job.step == Step::build && (is_supplied || job.recipe().target.os != "linux")) {
      return take_from_elsewhere(job, attempt);
    }
    if (options_.purpose == Purpose::deal) return deal(job, attempt);
    if (waits(job))
      return Outcome{options_.purpose == Purpose::survey ? Status::skipped : Status::not_run};
    if (job.step != Step::finish) runner_.require(needs_of(job));
    if (auto outcome = resolve(job, attempt)) return outcome;
    job.attempt.impure = is_impure(attempt.manifest, site_.store.blobs());
    if (job.step != Step::finish) return std::nullopt;
    try {
      return finish(job, attempt, [](const auto&...) -> StepResult { throw RepairIsDue(); });
    } catch (const RepairIsDue&) {
      return std::nullopt;
    }
  });
}

bool JobExecutor::waits(const Job& job) const {
  return std::any_of(job.needs.begin(), job.needs.end(), [&](std::size_t need) {
    return jobs_[need].outcome.status == Status::not_run;
  });
}

std::optional<Outcome> JobExecutor::resolve(Job& job, Attempt& attempt) {
  attempt.manifest = manifest_of(job, jobs_, resolver_, site_.store.blobs(), *attempt.log);
  if (look_up(job, attempt.manifest)) return Outcome{Status::cached};
  if (options_.purpose == Purpose::run) return std::nullopt;
  return Outcome{Status::not_run};
}

Outcome JobExecutor::deal(Job& job, Attempt& attempt) {
  if (job.step == Step::test && job.recipe().target.os != "linux") {
    return {Status::no_runner, Reason::none, "only Linux cells are tested"};
  }
  try {
    if (!waits(job) && resolve(job, attempt)->status == Status::cached) return {Status::cached};
    resolver_.lock_ahead(job.step, job.recipe(), job.source, *attempt.log);
  } catch (const Error& error) {
    attempt.log->warn(
        fmt::format("the {} of {} cannot be locked here, and is left to its runner: {}",
                    name(job.step), job.name, attempt.log->mask(error.what())),
        error.hint());
  }
  return {Status::not_run};
}

Outcome JobExecutor::take_from_shard(Job& job) {
  if (job.pinned.empty()) return {Status::not_run};
  job.attempt = site_.store.job(job.pinned);
  if (job.attempt.run != site_.run) return {Status::cached};
  job.seconds = job.attempt.seconds;
  return job.attempt.outcome;
}

Outcome JobExecutor::take_from_elsewhere(Job& job, Attempt& attempt) {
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

Limits JobExecutor::limits_of(const Job& job) {
  Limits limits = rations_.limits_for(*job.build);
  if (job.step == Step::finish) limits.threads = 1;
  return runner_.fit(needs_of(job), limits);
}

Limits JobExecutor::limits(std::size_t task) {
  const PlannedBuild& build = *jobs_[task].build;
  attempts_[task].limits = build.limits;
  // A store that cannot be read fails the job a moment later, with the cause.
  outcome_or_error([&] {
    attempts_[task].limits = limits_of(jobs_[task]);
    return std::nullopt;
  });
  return attempts_[task].limits;
}

std::optional<Outcome> JobExecutor::execute(std::size_t task, int threads,
                                            const std::stop_token& stop) {
  Job& job = jobs_[task];
  Attempt& attempt = attempts_[task];
  auto outcome = guarded(task, [&] {
    if (job.step == Step::finish) return repair_and_finish(job, attempt);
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

std::string JobExecutor::plan_retry(const Job& job, Attempt& attempt, const Outcome& outcome,
                                    int threads) {
  if (outcome.reason == Reason::oom && job.step != Step::test) {
    const std::uint64_t had = attempt.limits.memory_per_thread;
    if (!rations_.tighten(*job.build, threads, had)) return {};
    if (threads > 1) return fmt::format("with {}", threads / 2);
    // The budget of a cluster is more than any one of its nodes can give.
    bool gets_more = false;
    outcome_or_error([&] {
      gets_more = limits_of(job).memory_per_thread > had;
      return std::nullopt;
    });
    return gets_more ? "alone" : "";
  }
  if (outcome.reason == Reason::disk_full || attempt.retries == options_.run.retries) return {};
  return fmt::format("({} of {})", ++attempt.retries, options_.run.retries);
}

bool JobExecutor::is_fresh(const std::string& attempt) {
  const std::scoped_lock lock(mutex_);
  return fresh_.contains(attempt);
}

bool JobExecutor::look_up(Job& job, const Manifest& manifest) {
  const Blobs& blobs = site_.store.blobs();
  const std::string key = job.attempt.key = blobs.put_text(serialize(manifest));
  const bool is_forced = options_.force && job.build->is_chosen;
  auto found = site_.store.find_finished(key);
  if (found && (is_forced || (locks_.refreshing() && found->impure)) && !is_fresh(found->id))
    return false;
  if (remote_.is_on() && found) remote_.offer_job(shared_name(key, blobs), *found, false);
  // What passed elsewhere does not lift a failure here.
  if (remote_.is_on() && !found && !is_forced && !site_.store.standing_failure(key)) {
    found = remote_.find_job(shared_name(key, blobs), locks_.refreshing());
    if (!found || found->key != key) return false;
    found->source_blob = job.source.archive;
    site_.store.record_job(*found);
  }
  if (found) job.attempt = std::move(*found);
  return found.has_value();
}

StepRequest JobExecutor::request_for(const Job& job, const Manifest& manifest, Progress& progress) {
  const bool installs = job.step == Step::test || manifest.requirements != sha256("");
  return {.manifest = manifest,
          .source_archive = sources_.sound_archive(job.source.archive, progress),
          .uv = installs ? resolver_.uv_for(manifest, progress) : std::nullopt,
          .bounds = {(job.test != nullptr ? job.test->limits : job.build->limits).timeout},
          .failed_tree = site_.cache / "failed" /
                         sha256(options_.matrix_file + '\n' + job.build->id).substr(0, 16)};
}

StepResult JobExecutor::run(const Job& job, const StepRequest& request, Progress& progress) {
  JobRecord attempt = job.attempt;
  if (options_.trial) attempt.key.clear();
  return runner_.run(attempt, request, progress);
}

Outcome JobExecutor::test(Job& job, Attempt& attempt) {
  JobLog& log = *attempt.log;
  if (claim_key(job, attempt)) return {Status::cached};
  log.note("key " + job.attempt.key);
  StepRequest request = request_for(job, attempt.manifest, log);
  const Limits limits = runner_.fit(needs_of(job), job.test->limits);
  request.threads = limits.threads;
  request.bounds.memory = limits.memory_per_thread * static_cast<std::uint64_t>(limits.threads);
  return run(job, request, log).outcome;
}

Outcome JobExecutor::finish(Job& job, Attempt& attempt, const Repairer& repair) {
  const auto built = deserialize<Manifest>(site_.store.blobs().read(attempt.manifest.build));
  StepResult result = run_finish(
      site_, attempt.manifest, built.driver == built_elsewhere ? Repairer() : repair, *attempt.log);
  job.attempt.outputs = std::move(result.outputs);
  return result.outcome;
}

Outcome JobExecutor::repair_and_finish(Job& job, Attempt& attempt) {
  if (claim_key(job, attempt)) return {Status::cached};
  JobLog& log = *attempt.log;
  const Blobs& blobs = site_.store.blobs();
  const auto built = deserialize<Manifest>(blobs.read(attempt.manifest.build));
  job.attempt.impure = is_impure(built, blobs);
  return finish(job, attempt, [&](const StoredFile& wheel, const std::string& command) {
    StepRequest request =
        repair_request(request_for(jobs_[job.needs.at(0)], built, log),
                       resolver_.repair_tools_for(built, log), wheel, command, blobs);
    request.bounds.memory = attempt.limits.memory_per_thread;
    std::ignore = blobs.put_text(serialize(request.manifest));
    // With no key, so that a wheel which nobody has audited is never taken for the job's result.
    JobRecord unkeyed = job.attempt;
    unkeyed.key.clear();
    return runner_.run(unkeyed, request, log);
  });
}

bool JobExecutor::claim_key(Job& job, Attempt& attempt) {
  JobLog& log = *attempt.log;
  const Owned lock_file = site_.store.lock_file(job.attempt.key);
  const fs::path& file = lock_file.path();
  attempt.key_lock.reset();
  attempt.key_lock.emplace(FileLock::acquire(file, log.stop(), [&] {
    const std::string holder = read_file(file);
    const std::string text = fmt::format("waiting for {}, which has the same inputs",
                                         holder.empty() ? "another job" : holder);
    log.phase(text);
    log.note(text);
  }));
  lock_file.write(fmt::format("{} of run {}", job.name, site_.run));
  return look_up(job, attempt.manifest);
}

Outcome JobExecutor::build(Job& job, Attempt& attempt, int threads) {
  JobLog& log = *attempt.log;
  const std::uint64_t memory =
      attempt.limits.memory_per_thread * static_cast<std::uint64_t>(threads);
  // A backend may find more to ask for once it has the first things, but not for ever.
  constexpr int most_rounds = 4;
  for (int round = 1;; ++round) {
    if (claim_key(job, attempt)) return {Status::cached};
    log.note(fmt::format("key {}; {} of {}, {} of {}", job.attempt.key,
                         count_of(static_cast<std::size_t>(threads), "thread"), budget_.threads,
                         format_size(std::min(memory, budget_.memory)),
                         format_size(budget_.memory)));
    StepRequest request = request_for(job, attempt.manifest, log);
    job.attempt.source_blob = request.source_archive;
    if (attempt.limits.ccache) request.ccache = resolver_.ccache_for(attempt.manifest, log);
    request.bounds.memory = memory;
    request.threads = threads;
    request.threads_per_compiler = attempt.limits.threads_per_compiler;
    StepResult result = run(job, request, log);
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

std::optional<Outcome> JobExecutor::guarded(std::size_t task,
                                            const std::function<std::optional<Outcome>()>& work) {
  Job& job = jobs_[task];
  Attempt& attempt = attempts_[task];
  const auto start = std::chrono::steady_clock::now();
  std::optional<Outcome> outcome = outcome_or_error(work);
  job.seconds += seconds_since(start);
  outcome = outcome_or_error([&] {
    attempt.log->rest();
    if (options_.purpose != Purpose::run || !job.is_assigned) return outcome;
    if (outcome && outcome->status > Status::cached) record(job, *attempt.log, *outcome);
    if (outcome) (site_.store.live_folder(site_.run) / attempt.log->path().filename()).remove();
    return outcome;
  });
  if (outcome) {
    attempt.key_lock.reset();
    attempt.log.reset();
  }
  return outcome;
}

void JobExecutor::record(Job& job, const JobLog& log, Outcome& outcome) {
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
  const Blobs& blobs = site_.store.blobs();
  // A failed test goes there too, in the place of any pass.
  const bool is_news =
      succeeded(outcome.status) || (job.step == Step::test && outcome.status == Status::failed);
  if (remote_.is_on() && is_news && !stored.key.empty())
    remote_.offer_job(shared_name(stored.key, blobs), stored, true);
  if (!attempt.log_blob.empty()) observer_.job_logged(attempt, blobs.path(attempt.log_blob));
  job.attempt = std::move(attempt);
}

}  // namespace wheelgrid
