#include "cli/report/table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/host.hpp"

namespace wheelgrid {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

}  // namespace

bool is_terminal(std::FILE* stream) {
  return ::isatty(fileno(stream)) == 1 && host_variable("TERM") != "dumb";
}

bool wants_colour(std::FILE* stream) {
  return is_terminal(stream) && host_variable("NO_COLOR").empty();
}

bool is_under_actions() { return host_variable("GITHUB_ACTIONS") == "true"; }

void print(std::FILE* stream, std::string_view text) {
  if (!is_under_actions()) {
    print_verbatim(stream, text);
    return;
  }
  Strings lines = split(replace_all(replace_all(text, "\r", "\n"), "##[", "## ["), '\n');
  for (std::string& line : lines) {
    // The runner trims every kind of space that Unicode has.
    const auto first =
        std::find_if(line.begin(), line.end(), [](char c) { return c > ' ' && c < 0x7f; });
    if (std::string_view(first, line.end()).starts_with("::")) line.insert(0, "> ");
  }
  print_verbatim(stream, join(lines, "\n"));
}

void print_verbatim(std::FILE* stream, std::string_view text) {
  const bool failed =
      std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0;
  // A reader that has left wants no more. Any other error stays, and fails the command at its end.
  if (failed && errno == EPIPE) std::clearerr(stream);
}

std::string paint(const std::string& text, Status status, bool colour) {
  if (!colour) return text;
  int code = succeeded(status) ? 32 : 33;
  if (status == Status::failed) code = 31;
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

std::string clip(const std::string& text, std::size_t width) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i]) && width-- == 0) return text.substr(0, i);
  }
  return text;
}

std::string pad(const std::string& text, std::size_t width) {
  return text + std::string(width - std::min(width, width_of(text)), ' ');
}

std::string render_table(const std::vector<Strings>& rows, bool colour) {
  const Strings& header = rows.at(0);
  std::vector<std::size_t> widths(header.size());
  for (const Strings& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths.at(i) = std::max(widths[i], width_of(printable(row[i])));
    }
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string field = pad(printable(row[i]), widths[i] + 2);
      const bool is_status = colour && header[i] == "STATUS" && &row != &header && !row[i].empty();
      line += is_status ? paint(field, parse_status(tokens(row[i])[0]), colour) : field;
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace wheelgrid
