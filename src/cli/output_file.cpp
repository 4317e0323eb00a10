#include "cli/output_file.hpp"

#include "base/error.hpp"

namespace wheelgrid {

Owned output_file(const Globals& globals, const fs::path& file,
                  const Owned::Evidence& is_earlier_output, bool force) {
  const fs::path real = fs::weakly_canonical(fs::absolute(file));
  if (is_store_file(real, fs::weakly_canonical(fs::absolute(globals.store_folder()))))
    throw Error(file.string() + " belongs to the store", "name a file elsewhere", Fault::usage);
  // A pipe or a terminal has nothing to lose, and nor has an empty file, as mktemp makes one.
  if (force || !fs::is_regular_file(file) || fs::is_empty(file)) return Owned::requested(file);
  if (Owned::file(real, is_earlier_output)) return Owned::requested(file);
  throw Error(file.string() + " is there already, and is not what this command writes",
              "name another file, or replace it with --force", Fault::usage);
}

}  // namespace wheelgrid
