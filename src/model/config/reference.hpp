#pragma once

#include <string>

namespace wheelgrid {

/// The text of docs/settings.md.
std::string settings_reference();
/// A line of help without its Markdown.
std::string plain_help(const std::string& help);

}  // namespace wheelgrid
