#include "run/courier.hpp"

#include <utility>

namespace wheelgrid {

Courier::Courier(Setup& setup, const BuildOptions& options, Observer& observer)
    : setup_(setup), options_(options), store_(setup.site.store), observer_(observer) {
  if (!options.trial && !options.deal) wheelhouse_.emplace(options.out, store_);
  const Graph& graph = setup.graph;
  for (std::size_t cell = 0; cell < graph.cells.size() && !options.shard.empty(); ++cell) {
    const std::vector<std::size_t> jobs = graph.jobs_of(cell);
    if (std::none_of(jobs.begin(), jobs.end(),
                     [&](std::size_t task) { return graph.jobs[task].is_assigned; }))
      of_other_shards_.insert(graph.cells[cell].name);
  }
  std::set<std::string> with_files;
  for (const Artifact& artifact : store_.artifacts(setup.site.run))
    with_files.insert(artifact.cell);
  for (const CellRecord& cell : store_.cells(setup.site.run)) {
    if (with_files.contains(cell.name)) earlier_[cell.name] = cell;
  }
}

void Courier::add(const CellRecord& cell) {
  if (concerns(cell)) news_.push_back(cell);
}

void Courier::add(const Job& job) {
  if ((options_.deal || !options_.shard.empty()) && job.is_assigned &&
      succeeded(job.outcome.status))
    tasks_[job.identity()].job = job.attempt.id;
}

bool Courier::becomes_current(const CellRecord& cell) {
  const bool is_shard = !options_.shard.empty();
  if (options_.trial || (is_shard && cell.build_status == Status::not_run)) return false;
  const auto earlier = earlier_.find(cell.name);
  if (earlier == earlier_.end()) return true;
  if (cell.artifacts.empty()) return false;
  // A shard tests the files that the run has, and does not replace them.
  if (is_shard || cell.test_status <= Status::passed || cell.test_status == Status::no_runner)
    return true;
  // Files whose test has not passed give way only to those that are no worse.
  return cell.test_status == Status::failed && (earlier->second.test_status == Status::failed ||
                                                store_.standing_failure(earlier->second));
}

void Courier::copy_out(CellRecord& cell) {
  // The newer run may have filled this folder already.
  if (!wheelhouse_ || cell.outcome.status == Status::superseded ||
      !placed_.insert(cell.name).second)
    return;
  try {
    wheelhouse_->place(cell.name, cell.artifacts);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    const Reason reason = error.fault() == Fault::disk_full ? Reason::disk_full : Reason::output;
    cell = setup_.graph.fail_cell(cell.name, {Status::failed, reason, error.what(), error.hint()});
    store_.record_cells(setup_.site.run, {cell});
  }
}

void Courier::deliver() {
  std::vector<CellRecord> news = std::exchange(news_, {});
  std::vector<CellRecord*> current;
  std::vector<CellRecord> to_record;
  for (CellRecord& cell : news) {
    if (becomes_current(cell)) {
      current.push_back(&cell);
      to_record.push_back(cell);
    } else if (!options_.trial && cell.outcome.status == Status::failed) {
      store_.record_cell_jobs(setup_.site.run, cell);
    }
  }
  store_.record_shared_tasks(setup_.site.run, std::exchange(tasks_, {}));
  store_.record_run_locks(setup_.site.run, setup_.locks.take_new_pins());
  store_.record_cells(setup_.site.run, to_record);
  for (CellRecord* cell : current) copy_out(*cell);
  for (const CellRecord& cell : news) {
    if (cell.outcome.status != Status::running && !options_.deal) observer_.cell_done(cell);
  }
}

void Courier::finish() {
  deliver();
  if (!wheelhouse_) return;
  wheelhouse_->write_summary();
  for (const std::string& file : wheelhouse_->unwritten()) {
    observer_.warning({.message = file + " is not wheelgrid's, and stays as it is",
                       .hint = "move it elsewhere to get the digests of the new files there",
                       .severity = Severity::warning});
  }
}

}  // namespace wheelgrid
