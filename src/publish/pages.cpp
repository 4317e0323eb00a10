#include "publish/pages.hpp"

#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "wheel/name.hpp"

namespace wheelgrid {
namespace {

using nlohmann::json;

/// S3 reads a raw + as a space.
std::string url_escape(const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = (byte < 128 && std::isalnum(byte) != 0) || c == '.' || c == '-' || c == '_';
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

std::string html_document(const std::string& title, const std::string& links) {
  return fmt::format(
      "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"pypi:repository-version\" content=\"1.1\">\n<title>{0}</title>\n</head>\n"
      "<body>\n<h1>{0}</h1>\n{1}</body>\n</html>\n",
      html_escape(title), links);
}

std::string dump(const json& document) {
  return document.dump(1, ' ', false, json::error_handler_t::replace) + '\n';
}

json meta() { return {{"api-version", "1.1"}}; }

std::string html_unescape(std::string text) {
  for (const auto& [from, to] : {std::pair("&lt;", "<"), std::pair("&gt;", ">"),
                                 std::pair("&quot;", "\""), std::pair("&amp;", "&")}) {
    text = replace_all(text, from, to);
  }
  return text;
}

std::optional<std::string> between(std::string_view text, std::string_view start, char end) {
  const std::size_t at = text.find(start);
  if (at == std::string::npos) return std::nullopt;
  text.remove_prefix(at + start.size());
  return html_unescape(std::string(text.substr(0, text.find(end))));
}

/// Each from after its "<", up to the "<" of its end tag.
Strings links_in(const std::string& page) {
  Strings pieces = split(page, '<');
  std::erase_if(pieces, [](const std::string& piece) { return !piece.starts_with("a href="); });
  return pieces;
}

std::string text_of(const std::string& link) { return between(link, ">", '<').value_or(""); }

}  // namespace

std::string html_escape(const std::string& text) {
  std::string escaped = replace_all(text, "&", "&amp;");
  for (const auto& [from, to] :
       {std::pair("<", "&lt;"), std::pair(">", "&gt;"), std::pair("\"", "&quot;")}) {
    escaped = replace_all(escaped, from, to);
  }
  return escaped;
}

std::string project_html(const std::string& project, const IndexFiles& files) {
  std::string links;
  for (const auto& [name, file] : files) {
    links += fmt::format("<a href=\"{}#sha256={}\"", url_escape(name), html_escape(file.sha256));
    if (!file.requires_python.empty())
      links += fmt::format(" data-requires-python=\"{}\"", html_escape(file.requires_python));
    if (!file.metadata_sha256.empty()) {
      links +=
          fmt::format(R"( data-core-metadata="sha256={0}" data-dist-info-metadata="sha256={0}")",
                      html_escape(file.metadata_sha256));
    }
    if (file.yanked) links += fmt::format(" data-yanked=\"{}\"", html_escape(*file.yanked));
    links += fmt::format(">{}</a><br>\n", html_escape(name));
  }
  return html_document("Links for " + project, links);
}

std::string project_json(const std::string& project, const IndexFiles& files) {
  json entries = json::array();
  std::set<std::string> versions;
  for (const auto& [name, file] : files) {
    json entry = {
        {"filename", name},  {"url", url_escape(name)},      {"hashes", {{"sha256", file.sha256}}},
        {"size", file.size}, {"upload-time", file.uploaded}, {"yanked", file.yanked.has_value()}};
    if (!file.yanked.value_or("").empty()) entry["yanked"] = *file.yanked;
    if (!file.requires_python.empty()) entry["requires-python"] = file.requires_python;
    if (!file.metadata_sha256.empty()) entry["core-metadata"] = {{"sha256", file.metadata_sha256}};
    entries.push_back(entry);
    if (const auto wheel = parse_wheel_name(name)) versions.insert(wheel->version);
  }
  return dump({{"meta", meta()}, {"name", project}, {"versions", versions}, {"files", entries}});
}

std::optional<IndexFiles> read_project_json(const std::string& text) {
  try {
    IndexFiles files;
    const json page = json::parse(text);
    for (const json& entry : page.at("files")) {
      IndexFile& file = files[entry.at("filename")];
      file = {entry.at("hashes").at("sha256"), entry.at("size"), entry.value("upload-time", ""),
              entry.value("requires-python", "")};
      const json metadata = entry.value("core-metadata", json());
      if (metadata.is_object()) file.metadata_sha256 = metadata.value("sha256", "");
      const json yanked = entry.value("yanked", json(false));
      if (yanked != false) file.yanked = yanked.is_string() ? yanked.get<std::string>() : "";
    }
    return project_json(page.at("name"), files) == text ? std::optional(files) : std::nullopt;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

std::optional<IndexFiles> read_project_html(const std::string& text) {
  IndexFiles files;
  for (const std::string& link : links_in(text)) {
    files[text_of(link)] = {
        .sha256 = between(link, "#sha256=", '"').value_or(""),
        .requires_python = between(link, " data-requires-python=\"", '"').value_or(""),
        .metadata_sha256 = between(link, " data-core-metadata=\"sha256=", '"').value_or(""),
        .yanked = between(link, " data-yanked=\"", '"')};
  }
  const std::string project = between(text, "<title>Links for ", '<').value_or("");
  return project_html(project, files) == text ? std::optional(files) : std::nullopt;
}

std::string root_html(const Strings& projects) {
  std::string links;
  for (const std::string& project : projects) {
    links += fmt::format("<a href=\"{}/\">{}</a><br>\n", url_escape(project), html_escape(project));
  }
  return html_document("Projects", links);
}

std::string root_json(const Strings& projects) {
  json entries = json::array();
  for (const std::string& project : projects) entries.push_back({{"name", project}});
  return dump({{"meta", meta()}, {"projects", entries}});
}

bool is_root_page(const std::string& text) {
  Strings projects;
  try {
    const json page = json::parse(text);
    for (const json& project : page.at("projects")) projects.push_back(project.at("name"));
    return root_json(projects) == text;
  } catch (const json::exception&) {
    for (const std::string& link : links_in(text)) projects.push_back(text_of(link));
    return root_html(projects) == text;
  }
}

std::string withheld_json(const Withheld& withheld) {
  return dump({{"pending", withheld.pending},
               {"removed", withheld.removed},
               {"lost", withheld.lost},
               {"yanked", withheld.yanked},
               {"channels", withheld.channels}});
}

std::optional<Withheld> read_withheld_json(const std::string& text) {
  try {
    const json document = json::parse(text);
    const std::map<std::string, std::string> none;
    return Withheld{document.at("pending"), document.at("removed"), document.value("lost", none),
                    document.value("yanked", none), document.value("channels", none)};
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace wheelgrid
