#pragma once

#include <optional>
#include <string>

#include "model/format/batch.hpp"
#include "store/blobs.hpp"

namespace wheelgrid {

/// The folder on a shared filesystem through which one job goes to a node and comes back.
/// It holds plain files only: the order, blobs, the log and at last the result.
class SpoolFolder {
 public:
  static SpoolFolder make(const fs::path& spool);
  /// Empty if `folder` is something else.
  static std::optional<SpoolFolder> find(const fs::path& folder);

  void remove() const noexcept { owned_.remove(); }
  void write_phase(const std::string& phase) const { (owned_ / "phase").replace(phase); }

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  /// By this name it can be cancelled, even if nobody lived to learn its id.
  [[nodiscard]] std::string job_name() const { return "wheelgrid-" + folder_.filename().string(); }
  [[nodiscard]] fs::path lock_file() const { return folder_ / ".alive"; }
  [[nodiscard]] fs::path log_file() const { return folder_ / "log"; }
  [[nodiscard]] fs::path phase_file() const { return folder_ / "phase"; }
  [[nodiscard]] fs::path slurm_output() const { return folder_ / "slurm.out"; }

  void pack(const BatchOrder& order, const Blobs& blobs) const;
  [[nodiscard]] bool has_order() const { return fs::exists(folder_ / "order.json"); }
  [[nodiscard]] BatchOrder order() const;

  void write_result(JobRecord attempt, const StepResult& result) const;
  [[nodiscard]] bool has_result() const { return fs::exists(folder_ / "result.json"); }
  /// Copies the outputs into `blobs`, and checks them.
  [[nodiscard]] StepResult take_result(const Blobs& blobs) const;
  /// The same for a job that nobody waited for, with its inputs and log. Empty unless it succeeded.
  [[nodiscard]] std::optional<JobRecord> recover(const Blobs& blobs) const;

 private:
  explicit SpoolFolder(Owned folder) : owned_(std::move(folder)), folder_(owned_.path()) {}

  Owned owned_;
  fs::path folder_;
};

/// Where such folders lie for a store: in it, or under $WHEELGRID_SPOOL.
fs::path spool_of(const fs::path& store);

}  // namespace wheelgrid
