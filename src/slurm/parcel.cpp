#include "slurm/parcel.hpp"

#include <nlohmann/json.hpp>

#include "base/sha256.hpp"

namespace wheelgrid {
namespace {

using nlohmann::json;

/// What the record of the job names.
Strings recorded_blobs(const Order& order) {
  const Manifest& manifest = order.request.manifest;
  return {sha256(serialize(manifest)), manifest.source, manifest.environment, manifest.requirements,
          order.request.source_archive};
}

void take_blob(const std::string& digest, const Blobs& from, const Blobs& to) {
  if (to.put_file(from.path(digest)).sha256 == digest) return;
  throw Error(from.path(digest).string() + " was damaged on its way from the node",
              "build it again");
}

std::string text_of(const std::optional<CondaLock>& lock) { return lock ? serialize(*lock) : ""; }

std::optional<CondaLock> lock_in(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(deserialize<CondaLock>(text));
}

}  // namespace

fs::path spool_of(const Store& store) {
  const std::string folder = host_variable("WHEELGRID_SPOOL");
  if (folder.empty()) return store.folder() / "slurm";
  return fs::absolute(folder) / sha256(host_identity() + store.folder().string()).substr(0, 16);
}

Parcel Parcel::make(const fs::path& spool) {
  return Parcel(Owned::make_folder(spool / random_hex(16)));
}

std::optional<Parcel> Parcel::find(const fs::path& folder) {
  const auto owned = Owned::folder(folder, [](const fs::path& unmarked) {
    return is_hex(unmarked.filename().native(), 16) && fs::is_empty(unmarked / ".alive") &&
           json::parse(read_file(unmarked / "order.json")).contains("manifest");
  });
  return owned ? std::optional(Parcel(*owned)) : std::nullopt;
}

void Parcel::pack(const Order& order, const Blobs& blobs) const {
  const StepRequest& request = order.request;
  Strings digests = recorded_blobs(order);
  for (const auto& input : request.manifest.inputs) digests.push_back(input.second);
  for (const std::string& digest : digests) {
    const fs::path file = Blobs(folder_).path(digest);
    fs::create_directories(file.parent_path());
    std::error_code other_filesystem;
    fs::create_hard_link(blobs.path(digest), file, other_filesystem);
    if (!fs::exists(file)) blobs.copy_out(digest, Owned::vacant(file));
  }
  const json fields = {
      {"attempt", serialize(order.attempt)},
      {"manifest", serialize(request.manifest)},
      {"source_archive", request.source_archive},
      {"uv", text_of(request.uv)},
      {"ccache", text_of(request.ccache)},
      {"timeout", request.bounds.timeout.value_or(std::chrono::seconds(-1)).count()},
      {"memory", request.bounds.memory},
      {"threads", request.threads},
      {"threads_per_compiler", request.threads_per_compiler},
      {"engine", order.engine},
      {"read_only", order.remotes_are_read_only}};
  (owned_ / "order.json").replace(fields.dump());
}

Order Parcel::order() const {
  const json fields = json::parse(read_file(folder_ / "order.json"));
  Order order{.attempt = parse_job_record(fields.at("attempt")),
              .request = {.manifest = deserialize<Manifest>(fields.at("manifest")),
                          .source_archive = fields.at("source_archive"),
                          .uv = lock_in(fields.at("uv")),
                          .ccache = lock_in(fields.at("ccache")),
                          .bounds = {.memory = fields.at("memory")},
                          .threads = fields.at("threads"),
                          .threads_per_compiler = fields.at("threads_per_compiler")},
              .engine = fields.at("engine"),
              .remotes_are_read_only = fields.at("read_only")};
  if (const std::int64_t timeout = fields.at("timeout"); timeout >= 0)
    order.request.bounds.timeout = std::chrono::seconds(timeout);
  return order;
}

void Parcel::write_result(JobRecord attempt, const StepResult& result) const {
  attempt.outcome = result.outcome;
  attempt.outputs = result.outputs;
  attempt.compiles = result.compiles;
  const json fields = {{"attempt", serialize(attempt)}, {"missing", result.missing_requirements}};
  (owned_ / "result.json").replace(fields.dump(-1, ' ', false, json::error_handler_t::replace));
}

StepResult Parcel::take_result(const Blobs& blobs) const {
  const json fields = json::parse(read_file(folder_ / "result.json"));
  const JobRecord attempt = parse_job_record(fields.at("attempt"));
  for (const StoredFile& file : attempt.outputs) take_blob(file.sha256, Blobs(folder_), blobs);
  return {attempt.outcome, attempt.outputs, fields.at("missing").get<Strings>(), attempt.compiles};
}

std::optional<JobRecord> Parcel::salvage(const Blobs& blobs) const {
  if (!has_result() || !succeeded(take_result(blobs).outcome.status)) return std::nullopt;
  JobRecord attempt =
      parse_job_record(json::parse(read_file(folder_ / "result.json")).at("attempt"));
  const Order sent = order();
  for (const std::string& digest : recorded_blobs(sent)) take_blob(digest, Blobs(folder_), blobs);
  attempt.source_blob = sent.request.source_archive;
  attempt.log_blob = blobs.put_file(log_file()).sha256;
  return attempt;
}

}  // namespace wheelgrid
