#pragma once

#include <optional>

#include "base/text.hpp"

namespace wheelgrid {

/// One text from many, such that no two lists give the same.
std::string pack(const Strings& texts);
std::optional<Strings> unpack(std::string_view packed);

std::string compress(std::string_view bytes);
/// Empty for damaged bytes.
std::optional<std::string> decompress(std::string_view compressed);

}  // namespace wheelgrid
