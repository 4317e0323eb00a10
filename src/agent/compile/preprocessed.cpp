#include "agent/compile/preprocessed.hpp"

#include <charconv>
#include <set>

namespace wheelgrid {

std::optional<LineMarker> parse_line_marker(std::string_view line) {
  if (!line.starts_with("# ")) return std::nullopt;
  LineMarker marker;
  const std::size_t open = line.find(" \"");
  const std::size_t close = line.rfind('"');
  if (open == std::string_view::npos || open < 3 || close <= open + 1 ||
      std::from_chars(&line[2], &line[open], marker.line).ptr != &line[open])
    return std::nullopt;
  for (std::size_t at = open + 2; at < close; ++at) {
    int letter = static_cast<unsigned char>(line[at]);
    if (letter == '\\') {
      letter = static_cast<unsigned char>(line[++at]);
      // clang writes all but ASCII in octal.
      if (at + 3 <= close && std::from_chars(&line[at], &line[at + 3], letter, 8).ec == std::errc())
        at += 2;
    }
    marker.file += static_cast<char>(letter);
  }
  marker.enters = line.substr(close + 1).starts_with(" 1");
  marker.is_system = contains(line.substr(close), '3');
  return marker;
}

Strings included_files(std::string_view text) {
  Strings files;
  std::set<std::string> seen;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const auto marker = parse_line_marker(text.substr(start, end - start));
    if (!marker || (!marker->enters && start > 0) || marker->file.starts_with('<')) continue;
    if (seen.insert(marker->file).second) files.push_back(marker->file);
  }
  return files;
}

std::string without_line_markers(std::string_view text) {
  Strings lines = tokens(text, "\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("# "); });
  return join(lines, "\n");
}

bool assembler_reads_files(std::string_view text) {
  const auto holds = [&](const char* word) { return text.find(word) != std::string_view::npos; };
  return holds("incbin") || holds("INCBIN") || holds(".include \\\"") || holds(".include\\") ||
         holds(".include \"");
}

std::string make_escape(std::string_view file) {
  return replace_all(replace_all(replace_all(file, " ", "\\ "), "#", "\\#"), "$", "$$");
}

std::string with_all_headers(const std::string& depfile, const std::string& printed_headers) {
  // The first rule alone: -MP adds an empty one for each header.
  std::string rule;
  for (const std::string& line : split(depfile, '\n')) {
    rule += line;
    if (!line.ends_with('\\')) break;
    rule += '\n';
  }
  std::set<std::string> headers;
  for (const std::string& line : tokens(printed_headers, "\n")) {
    // Dots may show how deep it was included.
    const std::size_t dots = std::min(line.find_first_not_of('.'), line.size() - 1);
    headers.insert(line[dots] == ' ' ? line.substr(dots + 1) : line);
  }
  for (const std::string& header : headers) rule += " \\\n " + make_escape(header);
  return rule + '\n';
}

bool Places::is_python(const fs::path& file) const {
  return is_within(file.lexically_normal(), python);
}

bool Places::is_installed(const fs::path& file) const {
  const fs::path normal = file.lexically_normal();
  return std::any_of(installed.begin(), installed.end(),
                     [&](const std::string& folder) { return is_within(normal, folder); });
}

}  // namespace wheelgrid
