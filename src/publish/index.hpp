#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "publish/pages.hpp"
#include "transfer/target.hpp"

namespace wheelgrid {

constexpr const char* metadata_suffix = ".metadata";
constexpr const char* provenance_suffix = ".intoto.jsonl";

/// One change to a target.
struct Action {
  std::string verb;  // upload, write or delete
  std::string path;
};

/// `name` under `folder`, which may be empty.
std::string path_in(const std::string& folder, const std::string& name);
/// Without its local part. Empty for a file that is no wheel.
std::string public_version_of(const std::string& file);

/// Gathers changes to the project folders of a target, and makes them in an order that can be cut
/// off anywhere: no page ever names a file that is not there, or part of a run.
class IndexUpdate {
 public:
  IndexUpdate(FileTarget& target, fs::path scratch)
      : target_(target), scratch_(std::move(scratch)) {}

  /// One project's folder, or the top of a flat target.
  struct Shelf {
    IndexFiles files;  // What its pages are to list.
    Withheld withheld;
    std::set<std::string> present;
  };

  Shelf& shelf(const std::string& folder);
  /// The folders under `top` that have a project's pages.
  Strings find_shelves(const std::string& top);

  /// `parts` are the file and those beside it, by their suffix. Throws if the name has ever been
  /// published with other bytes.
  void add(const std::string& folder, const std::string& name, const IndexFile& file,
           const std::map<std::string, fs::path>& parts);
  /// Removes all but the newest `keep` versions, and `spared`.
  void prune(const std::string& folder, int keep, const std::set<std::string>& spared);

  std::vector<Action> commit(bool dry_run);

  /// These two give a new local file.
  fs::path fetch(const std::string& path);
  fs::path stage(const std::string& text);

 private:
  void adopt(const std::string& folder, const std::string& name, Shelf& shelf);
  void write_if_changed(const std::map<std::string, std::string>& pages);
  [[nodiscard]] std::map<std::string, std::string> withheld_pages() const;
  std::map<std::string, std::string> root_pages();
  std::string read(const std::string& path);

  FileTarget& target_;
  fs::path scratch_;
  std::map<std::string, Shelf> shelves_;
  std::map<std::string, fs::path> uploads_;
  std::map<std::string, std::string> texts_;  // Pages by path, as the target has them.
  std::vector<Action> actions_;
  bool dry_run_ = false;
};

}  // namespace wheelgrid
