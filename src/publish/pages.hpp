#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace wheelgrid {

// The pages of the simple repository API, version 1.1. Equal content gives equal bytes.

struct IndexFile {
  std::string sha256;
  std::uint64_t size = 0;
  std::string uploaded;
  std::string requires_python;
  std::string metadata_sha256;        // Empty if it has no .metadata beside it.
  std::optional<std::string> yanked;  // The reason, which may be empty.
};
using IndexFiles = std::map<std::string, IndexFile>;  // By name.

std::string project_html(const std::string& project, const IndexFiles& files);
std::string project_json(const std::string& project, const IndexFiles& files);
std::string root_html(const Strings& projects);
std::string root_json(const Strings& projects);

// A page is wheelgrid's if writing what it says gives its very bytes. These take no other.
std::optional<IndexFiles> read_project_json(const std::string& text);
/// It does not say the size of a file, or when it came.
std::optional<IndexFiles> read_project_html(const std::string& text);
bool is_root_page(const std::string& text);

/// What a project's folder must remember beside its pages, by the names of files.
struct Withheld {
  // The digests of files that the pages must not list.
  std::map<std::string, std::string> pending;  // Of a publish that has not finished.
  std::map<std::string, std::string> removed;  // Pruned. Their names stay taken.
  std::map<std::string, std::string> lost;     // Something else removed them. Theirs do too.

  std::map<std::string, std::string> yanked;    // The reasons.
  std::map<std::string, std::string> channels;  // Of the files that wheelgrid put there.
};
std::string withheld_json(const Withheld& withheld);
std::optional<Withheld> read_withheld_json(const std::string& text);

/// For an element's text, or an attribute in double quotes.
std::string html_escape(const std::string& text);

}  // namespace wheelgrid
