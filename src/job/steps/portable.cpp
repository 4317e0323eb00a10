#include "job/steps/portable.hpp"

#include "wheel/audit/contents.hpp"
#include "wheel/metadata.hpp"

namespace wheelgrid {
namespace {

bool has_portable_tag(const StoredFile& file) {
  const auto name = parse_wheel_name(file.name);
  return name && std::all_of(name->abis.begin(), name->abis.end(), [](const std::string& abi) {
           return matches_any(abi, {"abi3", "abi3t", "none"});
         });
}

bool is_tied_to_one_python(const Library& library, const WheelName& wheel) {
  const bool is_module = !library.symbols_found.empty();
  return glob_matches("*.cpython-*", library.path) || (is_module && contains(wheel.abis, "none")) ||
         std::any_of(library.needed.begin(), library.needed.end(), [](const std::string& needed) {
           return matches_any(needed, {"libpython3.[0-9]*", "libtorch_python*"});
         });
}

}  // namespace

std::optional<StoredFile> record_if_portable(const std::vector<StoredFile>& outputs,
                                             const Blobs& blobs, const fs::path& scratch) {
  if (outputs.empty() || !std::all_of(outputs.begin(), outputs.end(), has_portable_tag))
    return std::nullopt;
  Strings requirements;
  for (const StoredFile& file : outputs) {
    const fs::path path = blobs.path(file.sha256);
    const WheelContents wheel = read_wheel(path, file.name, {"PyInit_*"}, scratch);
    if (!wheel.name || !wheel.problems.empty()) return std::nullopt;
    for (const Library& library : wheel.libraries) {
      if (is_tied_to_one_python(library, *wheel.name)) return std::nullopt;
    }
    append(requirements, header_values(read_metadata(path), "Requires-Python"));
  }
  const std::string text = join(requirements, ",");
  return StoredFile{pythons_record, blobs.put_text(text), text.size()};
}

bool serves_python(const std::vector<StoredFile>& outputs, const PythonVersion& python,
                   const Blobs& blobs) {
  bool is_allowed = false;
  for (const StoredFile& file : outputs) {
    if (file.name == pythons_record)
      is_allowed = allows_python(blobs.read(file.sha256), python.minor);
    const auto name = parse_wheel_name(file.name);
    if (name && !name->installs_on(python)) return false;
  }
  return is_allowed;
}

}  // namespace wheelgrid
