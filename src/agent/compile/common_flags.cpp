#include "agent/compile/common_flags.hpp"

#include "agent/compile/dry_run.hpp"
#include "base/files.hpp"

namespace wheelgrid {
namespace {

/// CMake hands nvcc its include folders, Python's among them, in a file. Any other stays a file.
std::vector<Flag> include_folders_in(const Flag& option) {
  std::error_code error;
  if (option.role != Flag::Role::options_file || !fs::is_regular_file(option.value, error))
    return {option};
  try {
    const CommandLine inner(
        Driver::nvcc, shell_words("nvcc " + replace_all(read_file(option.value), "\n", " "), {}));
    if (inner.without({Flag::Role::include_folder}).flags.empty()) return inner.flags;
  } catch (const NotUnderstood&) {
    return {option};
  }
  return {option};
}

/// meson adds a folder that is named after the module, and so after the Python, needed or not.
bool is_idle_meson_folder(const Flag& flag) {
  return flag.role == Flag::Role::include_folder && flag.value.ends_with(".so.p") &&
         std::ranges::all_of(entries_of(flag.value), [](const fs::path& file) {
           return matches_any(file.filename(), {"*.o", "*.o.*", "*.tmp"});
         });
}

/// Each of conda's Pythons names the folder that it was built in.
bool maps_absent_folder(const std::string& word) {
  constexpr std::string_view option = "-fdebug-prefix-map=";
  if (!word.starts_with(std::string(option) + '/')) return false;
  std::error_code error;
  return !fs::exists(fs::path(split(word.substr(option.size()), '=')[0]).parent_path(), error);
}

/// Python has -fwrapv up to 3.11 and -fno-strict-overflow after it. This gives both the stronger
/// meaning of the two.
void use_one_overflow_rule(CommandLine& line) {
  if (line.driver == Driver::nvcc ||
      line.has_word({"-fno-wrapv*", "-fstrict-overflow", "-ftrapv", "-fsanitize*", "@*"}))
    return;
  Strings command = {line.program};
  for (const Flag& flag : line.flags) {
    if (flag.name != "-fwrapv" && flag.name != "-fno-strict-overflow") {
      append(command, flag.words);
      continue;
    }
    // For clang the second implies the first, and it warns of the two together.
    if (line.driver == Driver::gcc) command.emplace_back("-fwrapv");
    command.emplace_back("-fno-strict-overflow");
  }
  line = CommandLine(line.driver, command);
}

}  // namespace

void use_common_flags(CommandLine& line, const HeaderPaths& headers) {
  const bool warnings_count =
      line.has_word({"-Werror", "-Werror=sign*", "-Werror=unused-result", "@*"});
  std::vector<Flag> flags;
  for (const Flag& given : line.flags) {
    for (Flag& flag : include_folders_in(given)) {
      const bool is_pythons_warning = flag.name == "-Wsign-compare" ||
                                      flag.name == "-Wno-unused-result" ||
                                      flag.name == "-Wunreachable-code";
      // The pool decides how many steps run at once.
      if (flag.role == Flag::Role::threads || is_idle_meson_folder(flag) ||
          maps_absent_folder(flag.name) || (is_pythons_warning && !warnings_count))
        continue;
      if (flag.role == Flag::Role::include_folder && flag.value == headers.python)
        flag.set_value(headers.shared);
      flags.push_back(std::move(flag));
    }
  }
  line.flags = std::move(flags);
  use_one_overflow_rule(line);
}

}  // namespace wheelgrid
