#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// A line such as `# 12 "a.h" 1 3`, by which the preprocessor says where the next one is from.
struct LineMarker {
  int line = 0;
  std::string file;
  bool enters = false;
  bool is_system = false;
};

std::optional<LineMarker> parse_line_marker(std::string_view line);

/// The source, and then each header once. Empty for a text with no markers.
Strings included_files(std::string_view text);

std::string without_line_markers(std::string_view text);

/// Whether the assembler would read a file that the text does not show.
bool assembler_reads_files(std::string_view text);

/// A file's name as make reads it.
std::string make_escape(std::string_view file);

/// clang's dependency file covers one pass. This adds the headers that it has printed for all.
std::string with_all_headers(const std::string& depfile, const std::string& printed_headers);

/// Where the headers of a job lie.
struct Places {
  std::string python;  // The folder of the Python's own.
  Strings installed;   // Folders that come with the toolchain or the requirements.

  [[nodiscard]] bool is_python(const fs::path& file) const;
  [[nodiscard]] bool is_installed(const fs::path& file) const;
};

}  // namespace wheelgrid
