#include "run/checkup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/sha256.hpp"
#include "base/units.hpp"
#include "engine/emulation.hpp"
#include "environment/cache_folder.hpp"
#include "resolve/toolchain.hpp"
#include "run/graph.hpp"
#include "run/job_log.hpp"
#include "run/local_runner.hpp"
#include "run/manifests.hpp"
#include "run/work_folder.hpp"
#include "transfer/remote_cache.hpp"

namespace wheelgrid {
namespace {

/// `work` describes what it finds, or throws.
Check attempt(const std::string& name, const std::function<std::string()>& work) {
  try {
    return {name, true, work()};
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    return {name, false, error.what(), error.hint()};
  }
}

Check check_folder(const char* name, const char* variable, const fs::path& folder) {
  fs::path existing = fs::absolute(folder);
  for (std::error_code error; !fs::exists(existing, error);) existing = existing.parent_path();
  const std::string hint = fmt::format("name another with {}", variable);
  if (::access(existing.c_str(), W_OK) != 0)
    return {name, false, "you may not write " + existing.string(), hint};
  const std::uintmax_t free = fs::space(existing).available;
  const bool is_roomy = free > 5 * gibibyte;
  return {name, is_roomy, fmt::format("{}, {} free", folder.string(), format_size(free)),
          is_roomy ? "" : "free some space, or " + hint};
}

Check check_engine(const Engine& engine) {
  const std::string problem = engine.problem();
  return {engine.name(), problem.empty(), problem, problem.empty() ? "" : engine.mend()};
}

std::vector<Check> check_tools(const std::vector<Gpu>& gpus) {
  std::vector<Check> checks = {check_engine(*make_sandbox_engine()),
                               check_engine(*make_image_engine("podman")),
                               check_engine(*make_image_engine("docker"))};
  for (const auto& [program, use] :
       {std::pair("micromamba", "toolchains and the compiler cache"), std::pair("git", "checkouts"),
        std::pair("rclone", "remote indexes and caches"), std::pair("twine", "upload URLs"),
        std::pair("sbatch", "--executor slurm")}) {
    const auto path = find_program(program);
    checks.push_back(
        path ? Check{program, true, *path}
             : Check{program, false, "not installed", fmt::format("install it for {}", use)});
  }
  const Arch other = host_arch() == Arch::x86_64 ? Arch::aarch64 : Arch::x86_64;
  checks.push_back(attempt(name(other), [&] {
    return emulation_prefix(other).empty() ? "emulated" : "emulated in the sandbox";
  }));
  Strings cards;
  for (const Gpu& gpu : gpus) cards.push_back(gpu.card.name);
  checks.push_back({"gpus", !gpus.empty(), gpus.empty() ? "none" : join(cards, ", "),
                    gpus.empty() ? "only a test with test.gpu needs one" : ""});
  return checks;
}

std::vector<CellChecks> check_cells(const Matrix& matrix, const BuildOptions& options,
                                    const std::vector<Gpu>& gpus, Observer& observer) {
  const Plan plan = make_plan(matrix);
  const Graph graph(plan);
  Engines engines(options.engine);
  const WorkFolder work(options.cache, "doctor-" + random_hex(6), engines);
  Store store(work.path(), Store::Access::blobs_only);
  Site site{store, engines, work.cache(), work.path(), "doctor"};
  RemoteCache none("", true, store.blobs(), work.path(), {}, {});
  LockBook locks(store, none, site.run, false, 0);
  LocalRunner runner(site, {.labels = options.labels, .gpus = gpus});
  JobLog log("doctor", {}, {}, observer, {});

  std::vector<Check> by_job;
  for (const Job& job : graph.jobs) {
    by_job.push_back(attempt(job.name, [&] {
      if (job.step == Step::finish) return "";
      check_environment(site, locks, job.recipe(), log);
      runner.require(needs_of(job));
      return "";
    }));
  }
  log.rest();
  std::vector<CellChecks> cells;
  for (std::size_t index = 0; index < graph.cells.size(); ++index) {
    CellChecks& cell = cells.emplace_back(CellChecks{graph.cells[index].name});
    Check* step = &cell.build;
    for (const std::size_t task : graph.jobs_of(index)) {
      if (step->ok) *step = by_job[task];
      if (graph.jobs[task].step == Step::finish && plan.cells[index].test)
        step = &cell.test.emplace();
    }
  }
  return cells;
}

}  // namespace

Checkup check_machine(const Matrix& matrix, const BuildOptions& options, const fs::path& store,
                      Observer& observer) {
  const std::vector<Gpu> gpus = find_gpus();
  Checkup checkup{check_tools(gpus)};
  checkup.machine.push_back(
      {"budget", true,
       fmt::format("{}, {}", count_of(static_cast<std::size_t>(usable_cores()), "core"),
                   format_size(usable_memory()))});
  checkup.machine.push_back(attempt("store", [&] {
    Store(store, Store::Access::read).check_registry();
    return "";
  }));
  if (checkup.machine.back().ok)
    checkup.machine.back() = check_folder("store", "WHEELGRID_STORE", store);
  checkup.machine.push_back(check_folder("cache", "WHEELGRID_CACHE", options.cache));
  if (const Strings damaged = damaged_cache_entries(options.cache); !damaged.empty()) {
    checkup.machine.push_back({"toolchains", false, "damaged: " + join(damaged, ", "),
                               "the next job that needs one installs it again, over the network"});
  }
  if (matrix.cells.empty()) return checkup;
  const Check cells = attempt("cells", [&] {
    checkup.cells = check_cells(matrix, options, gpus, observer);
    return "";
  });
  for (std::size_t index = 0; !cells.ok && index < matrix.cells.size(); ++index)
    checkup.cells.push_back({matrix.cells[index].name, cells});
  return checkup;
}

}  // namespace wheelgrid
