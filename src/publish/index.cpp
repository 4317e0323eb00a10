#include "publish/index.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/sha256.hpp"
#include "base/units.hpp"
#include "wheel/inspect.hpp"
#include "wheel/metadata.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {
namespace {

constexpr const char* json_page = "index.json";
constexpr const char* html_page = "index.html";
constexpr const char* withheld_page = "withheld.json";

std::string title_of(const std::string& folder) {
  return folder.empty() ? "all projects" : fs::path(folder).filename().string();
}

}  // namespace

std::string path_in(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + '/' + name;
}

std::string public_version_of(const std::string& file) {
  const auto wheel = parse_wheel_name(file);
  return wheel ? normal_version(split(wheel->version, '+')[0]) : "";
}

fs::path IndexUpdate::fetch(const std::string& path) {
  fs::path copy = scratch_ / random_hex(16);
  target_.fetch(path, copy);
  return copy;
}

fs::path IndexUpdate::stage(const std::string& text) {
  fs::path file = scratch_ / random_hex(16);
  write_file(file, text);
  return file;
}

std::string IndexUpdate::read(const std::string& path) {
  return texts_[path] = read_file(fetch(path));
}

IndexUpdate::Shelf& IndexUpdate::shelf(const std::string& folder) {
  const auto [entry, is_new] = shelves_.try_emplace(folder);
  Shelf& shelf = entry->second;
  if (!is_new) return shelf;
  shelf.present = target_.list(folder, 1);
  const auto text_of = [&](const char* page) {
    return shelf.present.contains(page) ? read(path_in(folder, page)) : "";
  };
  const std::string listed = text_of(json_page);
  const std::string withheld = text_of(withheld_page);
  text_of(html_page);
  try {
    if (!listed.empty()) shelf.files = read_project_json(listed);
    if (!withheld.empty()) shelf.withheld = read_withheld_json(withheld);
  } catch (const Error& error) {
    throw Error(fmt::format("a JSON page in {} is not a project's: {}",
                            path_in(target_.name(), folder), error.what()),
                "publish elsewhere; or delete that page, and it is made anew from the files");
  }
  std::erase_if(shelf.files, [&](const auto& file) {
    return !shelf.present.contains(file.first) || shelf.withheld.removed.contains(file.first);
  });
  for (auto& [name, file] : shelf.files) {
    shelf.withheld.pending.erase(name);
    if (!shelf.present.contains(name + metadata_suffix)) file.metadata_sha256.clear();
  }
  for (const std::string& name : shelf.present) {
    const bool is_known = shelf.files.contains(name) || shelf.withheld.pending.contains(name) ||
                          shelf.withheld.removed.contains(name);
    if (!is_known && parse_wheel_name(name)) adopt(folder, name, shelf);
  }
  return shelf;
}

// A wheel that something else put there, or whose page was lost.
void IndexUpdate::adopt(const std::string& folder, const std::string& name, Shelf& shelf) {
  const fs::path copy = fetch(path_in(folder, name));
  std::string metadata;
  try {
    metadata = read_metadata(copy);
  } catch (const Error& error) {
    throw Error(
        fmt::format("{} on the target is no sound wheel: {}", path_in(folder, name), error.what()),
        "remove it from there");
  }
  shelf.files[name] = {sha256_file(copy), fs::file_size(copy), utc_now(),
                       join(header_values(metadata, "Requires-Python"), ",")};
  fs::remove(copy);
}

Strings IndexUpdate::find_shelves(const std::string& top) {
  constexpr int deepest = 8;
  const std::set<std::string> paths = target_.list(top, deepest);
  std::set<std::string> folders;
  for (const fs::path path : paths) {
    if (path.extension() != ".whl" || !paths.contains(path.parent_path() / json_page)) continue;
    folders.insert(path.has_parent_path() ? path_in(top, path.parent_path()) : top);
  }
  return {folders.begin(), folders.end()};
}

void IndexUpdate::add(const std::string& folder, const std::string& name, const IndexFile& file,
                      const std::map<std::string, fs::path>& parts) {
  Shelf& into = shelf(folder);
  const std::string path = path_in(folder, name);
  const bool is_listed = into.files.contains(name);
  std::string holder = is_listed ? into.files[name].sha256 : file.sha256;
  if (into.withheld.removed.contains(name)) holder = into.withheld.removed[name];
  if (holder != file.sha256 && uploads_.contains(path)) {
    throw Error("two cells would publish different files as " + path,
                "give them different release.local, or set release.publish = false for one");
  }
  if (holder != file.sha256 || contains(Strings{json_page, html_page, withheld_page}, name)) {
    throw Error(path + " is published already, with other bytes; nothing has changed",
                "raise the version; or use `wheelgrid rebuild` on the run that published it, which "
                "gives the next build tag");
  }
  if (is_listed) return;
  into.files[name] = file;
  into.withheld.removed.erase(name);
  into.withheld.pending[name] = file.sha256;
  for (const auto& [suffix, source] : parts) uploads_[path + suffix] = source;
}

void IndexUpdate::prune(const std::string& folder, int keep, const std::set<std::string>& spared) {
  Shelf& from = shelf(folder);
  Strings versions;
  for (const auto& file : from.files) {
    const std::string version = public_version_of(file.first);
    if (!version.empty() && !contains(versions, version)) versions.push_back(version);
  }
  if (std::ssize(versions) <= keep) return;
  std::sort(versions.rbegin(), versions.rend(), is_older_version);
  const auto is_old = [&](const std::string& name) {
    const std::string version = public_version_of(name);
    return !version.empty() && !spared.contains(version) &&
           is_older_version(version, versions[static_cast<std::size_t>(keep - 1)]);
  };
  std::map<std::string, std::string> digests = from.withheld.pending;
  for (const auto& [name, file] : from.files) digests[name] = file.sha256;
  for (const auto& [name, digest] : digests) {
    if (!is_old(name)) continue;
    from.withheld.removed[name] = digest;
    from.withheld.pending.erase(name);
    from.files.erase(name);
  }
}

void IndexUpdate::write_if_changed(const std::map<std::string, std::string>& pages) {
  std::map<std::string, fs::path> changed;
  for (const auto& [path, text] : pages) {
    if (texts_[path] == text) continue;
    changed[path] = stage(texts_[path] = text);
    if (!path.ends_with(withheld_page)) actions_.push_back({"write", path});
  }
  if (!dry_run_) target_.put(changed, FileTarget::Existing::replace);
}

std::map<std::string, std::string> IndexUpdate::withheld_pages() const {
  std::map<std::string, std::string> pages;
  for (const auto& [folder, shelf] : shelves_) {
    const std::string path = path_in(folder, withheld_page);
    if (shelf.withheld.pending.empty() && shelf.withheld.removed.empty() && !texts_.contains(path))
      continue;
    pages[path] = withheld_json(shelf.withheld);
  }
  return pages;
}

std::map<std::string, std::string> IndexUpdate::root_pages() {
  std::map<std::string, std::set<std::string>> projects;  // By index.
  for (const auto& shelf : shelves_) {
    const fs::path folder = shelf.first;
    if (!folder.empty()) projects[folder.parent_path()].insert(folder.filename());
  }
  std::map<std::string, std::string> pages;
  for (auto& [index, names] : projects) {
    for (const fs::path path : target_.list(index, 2)) {
      if (path == html_page || path == json_page) read(path_in(index, path));
      if (path.has_parent_path() && path.filename() == html_page) names.insert(path.parent_path());
    }
    pages[path_in(index, html_page)] = root_html({names.begin(), names.end()});
    pages[path_in(index, json_page)] = root_json({names.begin(), names.end()});
  }
  return pages;
}

std::vector<Action> IndexUpdate::commit(bool dry_run) {
  dry_run_ = dry_run;
  write_if_changed(withheld_pages());
  for (const auto& upload : uploads_) actions_.push_back({"upload", upload.first});
  if (!dry_run) target_.put(uploads_, FileTarget::Existing::replace);

  // The JSON first: it is what the next publisher goes by.
  std::map<std::string, std::string> json;
  std::map<std::string, std::string> html;
  Strings doomed;
  for (auto& [folder, shelf] : shelves_) {
    json[path_in(folder, json_page)] = project_json(title_of(folder), shelf.files);
    html[path_in(folder, html_page)] = project_html(title_of(folder), shelf.files);
    for (const auto& file : shelf.files) shelf.withheld.pending.erase(file.first);
    for (const auto& removed : shelf.withheld.removed) {
      for (const char* suffix : {"", metadata_suffix, provenance_suffix}) {
        if (shelf.present.contains(removed.first + suffix))
          doomed.push_back(path_in(folder, removed.first + suffix));
      }
    }
  }
  write_if_changed(json);
  write_if_changed(html);
  write_if_changed(root_pages());
  write_if_changed(withheld_pages());

  for (const std::string& path : doomed) actions_.push_back({"delete", path});
  if (!dry_run) target_.remove(doomed);
  return std::move(actions_);
}

}  // namespace wheelgrid
