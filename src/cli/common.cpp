#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "report/progress_view.hpp"
#include "report/table.hpp"

namespace wheelgrid {
namespace {

std::string or_variable(const std::string& given, const char* variable) {
  return given.empty() ? host_variable(variable) : given;
}

/// A folder, made absolute for other machines; or a URL.
std::string ccache_remote(const Arguments& arguments) {
  std::string address = or_variable(arguments.ccache_remote, "WHEELGRID_CCACHE_REMOTE");
  if (address.starts_with("file:")) address.erase(0, address.starts_with("file://") ? 7 : 5);
  return address.empty() || address.find("://") != std::string::npos
             ? address
             : fs::absolute(address).string();
}

fs::path configured_folder(const char* variable, const char* xdg_variable, const char* in_home) {
  if (const std::string folder = host_variable(variable); !folder.empty()) return folder;
  const fs::path base = xdg_folder(xdg_variable, in_home);
  if (!base.empty()) return base / "wheelgrid";
  throw Error("HOME is not set", fmt::format("set it, or {}", variable), Fault::usage);
}

}  // namespace

fs::path matrix_file(const Arguments& arguments) {
  return arguments.file.empty() ? "wheelgrid.toml" : arguments.file;
}

MatrixRequest matrix_request(const Arguments& arguments) {
  if (!arguments.date.empty() && !is_date(arguments.date)) {
    throw Error(fmt::format("--date {} is not a date", arguments.date), "write it as YYYY-MM-DD",
                Fault::usage);
  }
  return {.file = matrix_file(arguments),
          .profile = arguments.profile,
          .assignments = arguments.assignments,
          .only = arguments.only,
          .names = arguments.names,
          .date = arguments.date.empty() ? utc_now().substr(0, 10) : arguments.date,
          .env = host_variables()};
}

std::optional<std::uint64_t> size_option(const char* option, const std::string& text) {
  const auto size = parse_size(text);
  if (text.empty() || size) return size;
  throw Error(fmt::format("{} {} is not a size", option, text), "give a unit, as in 16GiB",
              Fault::usage);
}

BuildOptions build_options(const Arguments& arguments) {
  return {.cache = cache_folder(),
          .out = arguments.out.empty() ? "wheelhouse" : arguments.out,
          .engine = arguments.engine,
          .force = arguments.force,
          .refresh = arguments.refresh,
          .threads = arguments.threads,
          .memory = size_option("--memory", arguments.memory).value_or(0),
          .labels = arguments.labels,
          .no_test = arguments.no_test,
          .group = arguments.group,
          .remote_cache = or_variable(arguments.remote_cache, "WHEELGRID_REMOTE_CACHE"),
          .ccache_remote = ccache_remote(arguments),
          .remotes_are_read_only = arguments.remote_read_only ||
                                   !contains(Strings{"", "0", "false"},
                                             lower(host_variable("WHEELGRID_REMOTE_READ_ONLY")))};
}

std::vector<CellForecast> survey(const Arguments& arguments, const Matrix& matrix, bool compare) {
  const SignalWatcher signals;
  Store store(store_folder(arguments), Store::Access::write);
  return survey_matrix(matrix_request(arguments), matrix, build_options(arguments), compare, store,
                       *make_progress_view(), signals.stop());
}

Matrix load_and_warn(const MatrixRequest& request) {
  Matrix matrix = load_matrix(request);
  for (const Diagnostic& warning : matrix.warnings) print(stderr, render(warning));
  return matrix;
}

fs::path store_folder(const Arguments& arguments) {
  if (!arguments.store.empty()) return arguments.store;
  return configured_folder("WHEELGRID_STORE", "XDG_DATA_HOME", ".local/share");
}

fs::path cache_folder() { return configured_folder("WHEELGRID_CACHE", "XDG_CACHE_HOME", ".cache"); }

std::vector<RunRecord> runs_of_matrix(Store& store, const Arguments& arguments) {
  std::vector<RunRecord> runs = store.runs();
  const fs::path file = fs::weakly_canonical(fs::absolute(matrix_file(arguments)));
  const bool any_file = arguments.file.empty() && !fs::exists(file);
  std::erase_if(runs, [&](const RunRecord& run) {
    if (any_file) return !arguments.profile.empty() && run.profile != arguments.profile;
    return run.matrix_file != file || run.profile != arguments.profile;
  });
  return runs;
}

std::string find_run(Store& store, const Arguments& arguments) {
  const bool latest = arguments.run == "latest";
  std::vector<RunRecord> runs = latest ? runs_of_matrix(store, arguments) : store.runs();
  if (!latest) {
    std::erase_if(runs, [&](const RunRecord& run) { return !run.id.starts_with(arguments.run); });
  }
  if (runs.size() == 1 || (latest && !runs.empty())) return runs[0].id;
  for (const RunRecord& run : store.runs()) {
    if (!latest || run.matrix_file != fs::weakly_canonical(fs::absolute(matrix_file(arguments))))
      continue;
    throw Error("this matrix file and profile have no run yet",
                run.profile.empty() ? "its last run had no --profile"
                                    : "its last run had --profile " + shell_quote(run.profile),
                Fault::usage);
  }
  throw Error(latest ? "this matrix file and profile have no run yet"
                     : fmt::format("{} match \"{}\"", count_of(runs.size(), "run"), arguments.run),
              "`wheelgrid runs` lists them", Fault::usage);
}

std::string find_run_or_latest(Store& store, Arguments arguments) {
  if (arguments.run.empty()) arguments.run = "latest";
  return find_run(store, arguments);
}

void require_file(const fs::path& file) {
  if (fs::is_regular_file(file)) return;
  throw Error("there is no file " + file.string(), "check its path", Fault::usage);
}

}  // namespace wheelgrid
