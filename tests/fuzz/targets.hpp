#pragma once

#include <map>
#include <string>

namespace wheelgrid {

/// Feeds any bytes to one parser. Refusing them with an Error is fine; nothing else escapes.
using FuzzTarget = void (*)(const std::string& bytes);

/// By the name of their folder under `corpus/`.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace wheelgrid
