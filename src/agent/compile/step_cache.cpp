#include "agent/compile/step_cache.hpp"

#include <fcntl.h>

#include "base/owned.hpp"
#include "base/spawn.hpp"

namespace wheelgrid {

CcacheSteps::CcacheSteps(std::string ccache, Variables env, std::string toolchain, fs::path scratch)
    : ccache_(std::move(ccache)),
      env_(std::move(env)),
      toolchain_(std::move(toolchain)),
      scratch_(std::move(scratch)) {
  env_["CCACHE_NODIRECT"] = "1";
  env_["CCACHE_COMPILERTYPE"] = "other";
  env_["CCACHE_COMPILERCHECK"] = "none";
  env_["CCACHE_EXTRAFILES"] = "key";
}

// ccache is asked for the object of an empty source. On a miss it runs `false`, and so finds
// nothing; or `true`, and so stores the file that is there already.
bool CcacheSteps::ask(const Strings& key, const fs::path& folder, const char* compiler) const {
  const File key_file(folder / "key", O_WRONLY | O_CREAT | O_EXCL);
  key_file.write(pack({toolchain_}));
  for (const std::string& part : key) {
    key_file.write(std::to_string(part.size()) + '\n');
    key_file.write(part);
  }
  write_file(folder / "step.i", "\n");
  const File nowhere("/dev/null", O_WRONLY);
  Child ccache{{ccache_, "/bin/sh", "-c", "step.i", "-o", "step.o"},
               env_,
               folder,
               nullptr,
               &nowhere,
               &nowhere};
  ccache.env["CCACHE_PREFIX"] = compiler;
  return run_attached(ccache) == 0;
}

std::optional<Strings> CcacheSteps::find(const Strings& key) const {
  const TemporaryFolder folder(scratch_);
  if (!ask(key, folder.path(), "false") || !fs::exists(folder.path() / "step.o"))
    return std::nullopt;
  return unpack(read_file(folder.path() / "step.o"));
}

void CcacheSteps::keep(const Strings& key, const Strings& files) const {
  const TemporaryFolder folder(scratch_);
  write_file(folder.path() / "step.o", pack(files));
  std::ignore = ask(key, folder.path(), "true");
}

std::string pack(const Strings& texts) {
  std::string packed;
  for (const std::string& text : texts) (packed += std::to_string(text.size()) + '\n') += text;
  return packed;
}

std::optional<Strings> unpack(std::string_view packed) {
  Strings texts;
  while (!packed.empty()) {
    const std::size_t end = packed.find('\n');
    const auto size = parse_natural(packed.substr(0, end));
    if (end == std::string_view::npos || !size ||
        static_cast<std::size_t>(*size) > packed.size() - end - 1)
      return std::nullopt;
    texts.emplace_back(packed.substr(end + 1, static_cast<std::size_t>(*size)));
    packed.remove_prefix(end + 1 + texts.back().size());
  }
  return texts;
}

}  // namespace wheelgrid
