#pragma once

#include <string>

#include "store/store.hpp"

namespace wheelgrid {

/// An in-toto statement with SLSA provenance, as one line of JSON. It is meant for the public, so
/// it names no command, variable, path or package server; the build's key stands for those.
std::string provenance_of(const Artifact& artifact, const History& history);

}  // namespace wheelgrid
