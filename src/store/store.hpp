#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/records.hpp"
#include "store/blobs.hpp"
#include "store/database.hpp"

namespace wheelgrid {

/// Rows on their way to another store: by table, and in each row by column.
using Row = std::map<std::string, std::string>;
using Tables = std::map<std::string, std::vector<Row>>;

/// Which runs are too old, beside those that `run.retention` says are.
struct Ageing {
  std::optional<std::chrono::seconds> older_than;
  bool trust_clock = false;
};

struct Overdue {
  Strings runs;
  std::size_t doubted = 0;  // Those that would be among them if the clock were trusted.
};

/// The registry: blobs, and the rows that give them meaning. Threads and processes may share it.
/// Callers put blobs first and record rows after, so that no row ever lacks its file.
/// "Newest" and "last" go by the order in which rows came to this store, never by their dates.
class Store {
 public:
  enum class Access {
    read,
    write,
    blobs_only,  // Its rows are not kept, so that the folder can lie on a network.
  };

  static constexpr const char* registry_name = "registry.sqlite";

  /// Reading a store that does not exist creates nothing, and finds it empty.
  Store(const fs::path& folder, Access access);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] const Blobs& blobs() const { return blobs_; }

  /// Throws, with the way to recover, if the registry has forgotten some of the blobs.
  void check_registry();
  /// Gives up what it has forgotten.
  void trust_registry();

  /// The run counts as alive for as long as the returned lock is held. A run that has ended can
  /// begin again, to take in more jobs; its cells then keep their results until they get new ones.
  [[nodiscard]] FileLock begin_run(const RunRecord& run, const std::vector<CellRecord>& cells);
  void end_run(const RunRecord& run);
  [[nodiscard]] bool is_alive(const std::string& run) const;
  /// Leaves a word for a run that is alive, which reads it with `stop_request`.
  void request_stop(const std::string& run, const std::string& why) const;
  [[nodiscard]] std::string stop_request(const std::string& run) const;
  /// The runs of a group that are alive, oldest first.
  Strings live_runs_of(const std::string& group);

  /// Marks the runs whose process died as cancelled.
  void close_dead_runs();
  /// Newest first.
  std::vector<RunRecord> runs();
  RunRecord run(const std::string& id);

  /// The status of a run that has taken in more jobs, which goes by all its cells.
  Status status_by_cells(const std::string& run);

  std::map<std::string, SharedTask> shared_tasks(const std::string& run);
  /// An empty field leaves what is recorded as it is.
  void record_shared_tasks(const std::string& run, const std::map<std::string, SharedTask>& tasks);

  /// All that the store knows of a run, with the jobs and locks that it used.
  Tables rows_of(const std::string& run);
  /// Takes in all of the rows or none. A cell keeps its later result, but none with files gives way
  /// to one without. So the order of merging does not matter, and a repeat changes nothing.
  void merge(std::vector<Tables> pieces);

  /// Of a run that has begun.
  [[nodiscard]] Owned live_folder(const std::string& run) const;
  /// Where the log of a job grows until it is recorded.
  [[nodiscard]] fs::path live_log(const std::string& run, const std::string& job_name) const;
  [[nodiscard]] Owned lock_file(const std::string& key) const {
    return Owned::addressed(folder_ / "mutex" / key);
  }

  void record_job(const JobRecord& job);
  /// The newest successful attempt at `key`, if its files are all intact and it is no test that
  /// has failed since.
  std::optional<JobRecord> find_finished(const std::string& key);
  /// The last attempt at `key`, if that is a test that failed.
  std::optional<JobRecord> standing_failure(const std::string& key);
  /// The same for the test that `cell` has passed.
  std::optional<JobRecord> standing_failure(const CellRecord& cell);
  JobRecord job(const std::string& id);
  /// The job that last succeeded at this step for a cell; or, given its name, for one of its parts.
  std::optional<JobRecord> last_success(const std::string& matrix_file, const std::string& cell,
                                        Step step, const std::string& part_job);

  /// Records the results of cells, and registers all of their artifacts or none.
  void record_cells(const std::string& run, const std::vector<CellRecord>& cells);
  /// Lets the logs of a cell show jobs whose results it has not taken.
  void record_cell_jobs(const std::string& run, const CellRecord& cell);
  /// In the order of the matrix, without their artifacts.
  std::vector<CellRecord> cells(const std::string& run);

  /// The current ones of a run; or, given no run, each distinct file of each cell under its newest
  /// run.
  std::vector<Artifact> artifacts(const std::string& run = {});
  /// The same, a page at a time, so that a large store takes little memory.
  void visit_artifacts(const std::string& run,
                       const std::function<void(std::vector<Artifact>)>& visit);
  bool has_artifact(const std::string& cell, const std::string& file, const std::string& sha256);
  /// Registers a changed copy of an artifact, which does not take its place.
  void record_copy(const Artifact& copy);
  /// The build that gave an artifact, and then those of its parts.
  std::vector<JobRecord> builds_behind(const Artifact& artifact);

  /// Pinning also takes back an expiry. False if it is too late for that.
  bool pin(const Artifact& artifact, bool pinned);
  void record_publications(const std::vector<Publication>& publications);
  void record_removal(const std::string& target, const std::string& path);
  /// Those that were pruned too, since their names stay taken.
  std::vector<Publication> publications(const std::string& run);

  /// A longer time between two runs, or since the last, is taken for a leap of the clock.
  static constexpr std::chrono::days longest_believed_pause{90};
  /// Leaps of the clock add nothing to a run's age.
  Overdue overdue_runs(const Ageing& ageing);
  enum class Expiry { reversible, final };
  /// Marks as expired these runs, and their artifacts that are neither pinned nor published.
  void expire(const Strings& runs, Expiry expiry);
  /// Works out which blobs would still be needed if `expiring` expired, for the next three to tell.
  /// The answer lies in a temporary table, since it can be large.
  void mark_needed(const Strings& expiring = {});
  bool is_needed(const std::string& digest);
  /// Whether some job gave a file with this digest.
  bool is_output(const std::string& digest);
  void visit_needed(const std::function<void(const std::string&)>& visit);
  /// Makes rows stop naming a log, snapshot or lock that is about to be deleted.
  void forget_blobs(const Strings& digests);

  /// The start of the requests for snapshots' archives, which only their runs keep alive.
  static constexpr const char* snapshot_request = "snapshot ";

  /// The blob that `request` last resolved to, if it is there. It may be damaged.
  std::optional<std::string> locked_blob(const std::string& request);
  void record_lock(const std::string& request, const std::string& blob);
  std::map<std::string, std::string> run_locks(const std::string& run);
  void record_run_locks(const std::string& run, const std::map<std::string, std::string>& locks);

 private:
  static constexpr const char* is_spared =
      "(pinned OR sha256 IN (SELECT sha256 FROM publications WHERE NOT removed))";

  [[nodiscard]] fs::path live_logs(const std::string& run) const { return folder_ / "live" / run; }
  std::vector<RunRecord> runs_where(const std::string& condition,
                                    const std::vector<Database::Argument>& arguments);
  void record_cell(const std::string& run, const CellRecord& cell);
  Strings columns_of(const std::string& table);
  void fill_needed(const Strings& expiring);
  bool has_all_files(const std::string& run);
  void undo_early_expiries();

  bool has_only_blobs();
  void start_receipts();
  void commit_with_receipt(const std::function<void()>& change);
  bool knows_receipt(const std::string& id);

  fs::path folder_;
  Holds holds_;
  Blobs blobs_;
  Database database_;
};

}  // namespace wheelgrid
