#pragma once

#include <vector>

#include "model/records.hpp"

namespace wheelgrid {

/// The form in which a job's record goes to the remote cache. Reading throws Error on one that is
/// not sound.
std::string serialize(const JobRecord& job);
JobRecord parse_job_record(const std::string& text);

/// The inputs of a run as the store has them: rows of a kind and a value, whose version is the
/// store's format. Reading passes over a kind that it does not know.
using InputRows = std::vector<std::pair<std::string, std::string>>;
InputRows rows_of(const RunInputs& inputs);
RunInputs parse_run_inputs(const InputRows& rows);

}  // namespace wheelgrid
