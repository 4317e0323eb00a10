#include "publish/pages.hpp"

#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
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

IndexFiles read_project_json(const std::string& text) {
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
    return files;
  } catch (const json::exception& error) {
    throw Error(error.what());
  }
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

std::string withheld_json(const Withheld& withheld) {
  return dump({{"pending", withheld.pending}, {"removed", withheld.removed}});
}

Withheld read_withheld_json(const std::string& text) {
  try {
    const json document = json::parse(text);
    return {document.at("pending"), document.at("removed")};
  } catch (const json::exception& error) {
    throw Error(error.what());
  }
}

}  // namespace wheelgrid
