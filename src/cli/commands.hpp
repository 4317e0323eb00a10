#pragma once

#include <string>

#include "matrix/matrix.hpp"
#include "run/build_run.hpp"
#include "store/store.hpp"

namespace wheelgrid {

struct AuditArguments {
  std::string accel;
  std::string gpu_archs;
  std::string gpu;
  std::string manylinux;
  std::string max_size;
  Strings symbols;
  Strings external;
  Strings skip;
};

struct StampArguments {
  std::string version;
  std::string local;
  std::string build_tag;
  std::string platform_tag;
};

struct ReleaseArguments {
  std::string to;
  std::string channel;
  std::string reason;
  bool flat = false;
  bool allow_partial = false;
  bool allow_untested = false;
};

/// The command line. Each command reads the fields that it has options for.
struct Arguments {
  std::string program;  // As the user typed it.
  bool json = false;
  bool parse_only = false;
  std::string store;

  std::string file;
  std::string profile;
  Strings only;
  Strings assignments;
  Strings names;
  std::string date;

  std::string out;
  std::string engine = "auto";
  bool force = false;
  bool refresh = false;
  bool resolve = false;
  bool no_test = false;
  int threads = 0;
  std::string memory;
  Strings labels;
  std::string group;
  std::string job;  // Of a workflow.
  std::string executor = "local";
  std::string remote_cache;
  std::string ccache_remote;
  bool remote_read_only = false;
  std::string shard;
  std::string format;
  std::string command;  // For `shell`.
  bool github = false;
  Strings since;

  std::string run;
  std::string subject;  // The one cell or artifact that a command is about.
  AuditArguments audit;
  StampArguments stamp;
  ReleaseArguments release;

  bool dry_run = false;
  bool undo = false;
  bool check = false;
  bool trust_clock = false;
  bool trust_registry = false;
  std::string older_than;
  std::string max_size;
  std::string cache_size;
};

namespace exit_code {
constexpr int done = 0;
constexpr int failed = 1;
constexpr int usage = 2;
constexpr int no_runner = 3;
constexpr int superseded = 4;
constexpr int signal_base = 128;
}  // namespace exit_code

// Each command prints its result and returns the exit code, or throws Error.
int plan_command(const Arguments& arguments);
int build_command(const Arguments& arguments);
int explain_command(const Arguments& arguments);
int audit_command(const Arguments& arguments);
int stamp_command(const Arguments& arguments);
int runs_command(const Arguments& arguments);
int cancel_command(const Arguments& arguments);
int import_command(const Arguments& arguments);
int artifacts_add_command(const Arguments& arguments);
int artifacts_pin_command(const Arguments& arguments);
int artifacts_gc_command(const Arguments& arguments);
int artifacts_export_command(const Arguments& arguments);
int artifacts_import_command(const Arguments& arguments);
int worker_command(const Arguments& arguments);
int init_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);
int shell_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int schema_command(const Arguments& arguments);
int completion_command(const Arguments& arguments);
int rebuild_command(const Arguments& arguments);
int publish_command(const Arguments& arguments);
int promote_command(const Arguments& arguments);
int yank_command(const Arguments& arguments);
int logs_command(const Arguments& arguments);
int artifacts_list_command(const Arguments& arguments);
int artifacts_show_command(const Arguments& arguments);
int artifacts_get_command(const Arguments& arguments);
int artifacts_verify_command(const Arguments& arguments);

// What the commands share.
MatrixRequest matrix_request(const Arguments& arguments);
fs::path matrix_file(const Arguments& arguments);
BuildOptions build_options(const Arguments& arguments);
/// Runs the matrix, prints the report and returns the exit code.
int run_and_report(const Arguments& arguments, const MatrixRequest& request, const Matrix& matrix,
                   const BuildOptions& options);
/// Resolves the matrix. See survey_matrix.
std::vector<CellForecast> survey(const Arguments& arguments, const Matrix& matrix, bool compare);
/// Prints the warnings.
Matrix load_and_warn(const MatrixRequest& request);
fs::path store_folder(const Arguments& arguments);
fs::path cache_folder();
void require_file(const fs::path& file);
/// Empty for an option that was not given.
std::optional<std::uint64_t> size_option(const char* option, const std::string& text);
/// The runs of the matrix file and profile that the arguments name, newest first.
/// With no -f and no wheelgrid.toml here, those of every matrix file.
std::vector<RunRecord> runs_of_matrix(Store& store, const Arguments& arguments);
/// The run that --run names: by its id, the start of its id, or `latest`.
std::string find_run(Store& store, const Arguments& arguments);
/// The same, where naming none means `latest`.
std::string find_run_or_latest(Store& store, Arguments arguments);

}  // namespace wheelgrid
