#include "model/records.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {

using nlohmann::json;

void to_json(json& out, Step step) { out = name(step); }
void from_json(const json& in, Step& step) { step = parse_step(in.get<std::string>()); }
void to_json(json& out, Status status) { out = name(status); }
void from_json(const json& in, Status& status) { status = parse_status(in.get<std::string>()); }
void to_json(json& out, Reason reason) { out = name(reason); }
void from_json(const json& in, Reason& reason) { reason = parse_reason(in.get<std::string>()); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, reason, message, hint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredFile, name, sha256, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileCounts, hits, misses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRecord, id, run, step, name, key, source_blob, source_commit,
                                   outcome, impure, started, seconds, log_blob, outputs, compiles)

std::string serialize(const JobRecord& job) {
  return json(job).dump(-1, ' ', false, json::error_handler_t::replace);
}

JobRecord parse_job_record(const std::string& text) {
  JobRecord job;
  try {
    json::parse(text).get_to(job);
  } catch (const json::exception& error) {
    throw Error(std::string("cannot read the record of a job: ") + error.what());
  }
  bool is_sound = is_inner_name(job.id) && is_inner_name(job.run);
  for (const std::string& digest : {job.key, job.source_blob, job.log_blob})
    is_sound = is_sound && (digest.empty() || is_digest(digest));
  for (const StoredFile& file : job.outputs)
    is_sound = is_sound && is_inner_name(file.name) && is_digest(file.sha256);
  if (!is_sound) throw Error("the record of a job holds a name that cannot be a file's");
  return job;
}

}  // namespace wheelgrid
