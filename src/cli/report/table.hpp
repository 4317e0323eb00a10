#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/status.hpp"

namespace wheelgrid {

bool is_terminal(std::FILE* stream);
/// A terminal, unless NO_COLOR is set.
bool wants_colour(std::FILE* stream);
bool is_under_actions();
/// Writes and flushes. A reader that has gone away is no cause to stop a build.
void print_verbatim(std::FILE* stream, std::string_view text);
/// The same, but under GitHub Actions nothing in whole lines of `text` can pass for a command.
void print(std::FILE* stream, std::string_view text);

std::string paint(const std::string& text, Status status, bool colour);
/// Cuts UTF-8 text to `width` characters.
std::string clip(const std::string& text, std::size_t width);
std::string pad(const std::string& text, std::size_t width);

/// Aligned columns under the first row. Any text is safe to pass. A STATUS column takes colour.
std::string render_table(const std::vector<Strings>& rows, bool colour = false);

}  // namespace wheelgrid
