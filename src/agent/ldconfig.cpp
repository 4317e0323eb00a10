#include "agent/ldconfig.hpp"

#include <sys/utsname.h>

#include "agent/session.hpp"

namespace wheelgrid {

std::string list_libraries(const Variables& env) {
  utsname machine{};
  ::uname(&machine);
  const char* kind = std::string_view(machine.machine) == "aarch64" ? "AArch64" : "x86-64";
  Strings folders = tokens(env.contains("LD_LIBRARY_PATH") ? env.at("LD_LIBRARY_PATH") : "", ":");
  append(folders, {std::string(driver_mount_point) + "/lib", "/lib64", "/usr/lib64"});
  Strings lines;
  for (const std::string& folder : folders) {
    for (const fs::path& file : matching(folder, "lib*.so*")) {
      const std::string line =
          join({"\t", file.filename(), " (libc6,", kind, ") => ", file, "\n"}, "");
      if (!contains(lines, line)) lines.push_back(line);
    }
  }
  return std::to_string(lines.size()) + " libs found in cache `/etc/ld.so.cache'\n" +
         join(lines, "");
}

}  // namespace wheelgrid
