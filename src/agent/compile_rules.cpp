#include "agent/compile_rules.hpp"

#include <utime.h>

#include <algorithm>
#include <vector>

#include "agent/compile/host_flags.hpp"
#include "agent/session.hpp"

namespace wheelgrid {
namespace {

/// These would keep headers out of the list, or move it.
bool hides_dependencies(const std::string& word) {
  if (word.starts_with('@') && fs::is_regular_file(word.substr(1)))
    return matches_any(read_file(word.substr(1)), {"*-M[MDF]*", "*--offload*"});
  return matches_any(word, {"-M", "-MM", "-MF?*", "-Wp,-M*", "-X*,-M*", "-X*=-M*",
                            "--dependency-output=*", "--generate-nonsystem-*"});
}

/// A hit would not bring these back.
bool keeps_files(const std::string& word) {
  return matches_any(word, {"-keep", "--keep", "-save-temps*", "--save-temps*"});
}

/// meson adds a folder named after the module, and so after the Python, whether or not it is
/// needed.
bool is_idle_meson_folder(const std::string& word) {
  if (!word.starts_with("-I") || !word.ends_with(".so.p")) return false;
  const std::vector<fs::path> files = entries_of(word.substr(2));
  return std::all_of(files.begin(), files.end(), [](const fs::path& file) {
    return matches_any(file.filename(), {"*.o", "*.o.*", "*.tmp"});
  });
}

/// Where the folder starts in a word such as -Iinclude; 0 for any other word.
std::size_t joined_folder_at(const std::string& word) {
  for (const std::string_view option : {"-isystem=", "-isystem", "-iquote", "-I"}) {
    if (word.starts_with(option)) return word.size() > option.size() ? option.size() : 0;
  }
  return 0;
}

std::string copy_options_file(const fs::path& file, const HeaderPaths& headers,
                              const fs::path& copy) {
  if (!fs::is_regular_file(file)) return file;
  std::string text = read_file(file) + '\n';
  for (const char end : {' ', '"', '\n'})
    text = replace_all(text, headers.python + end, headers.shared + end);
  write_file(copy, text);
  return copy;
}

}  // namespace

CompileCall classify_call(const Strings& arguments, const fs::path& folder) {
  CompileCall call;
  // The probes of build systems have random paths, but for one of CMake's, which takes seconds.
  if (matches_any(folder,
                  {"*/CMakeScratch/*", "*/CMakeTmp*", "*/CompilerId*", "*/meson-private/*"})) {
    if (!glob_matches("*/CMakeCUDACompilerABI.cu*", join(arguments, " ")))
      return {.is_counted = false, .refusal = "it is a probe"};
    call.is_counted = false;
  }
  std::string previous;
  for (const std::string& word : arguments) {
    if (call.refusal.empty() && (hides_dependencies(word) || keeps_files(word)))
      call.refusal = "it has " + word;
    if (previous == "-MF" || previous == "--dependency-output") call.depfile = word;
    if (previous != "-o" &&
        matches_any(word, {"[!-]*.[cCsS]", "[!-]*.c[cu]", "[!-]*.c[px+][px+]", "[!-]*.hip"}))
      call.source = fs::path(word).filename();
    call.compiles = call.compiles || matches_any(word, {"-c", "--compile", "-dc", "--device-c"});
    call.lists_dependencies =
        call.lists_dependencies ||
        matches_any(word, {"-MD", "-MMD", "--generate-dependencies-with-compile"});
    call.offloads = call.offloads || matches_any(word, {"hip", "cuda", "-xhip", "-xcuda", "*.hip",
                                                        "*.cu", "--offload*", "-fopenmp-targets*"});
    previous = word;
  }
  if (!call.compiles && std::any_of(arguments.begin(), arguments.end(), [](const auto& word) {
        return matches_any(word, {"-E", "-M", "-MM", "-S", "-fsyntax-only", "-###", "*-dryrun"});
      }))
    call.is_counted = false;
  if (call.refusal.empty() && call.lists_dependencies && call.depfile.empty())
    call.refusal = "it has -MD without -MF";
  if (call.refusal.empty() && !call.compiles) call.refusal = "it compiles and links in one call";
  return call;
}

Strings with_stable_unit_id(Strings arguments, const fs::path& folder) {
  const auto has = [&](std::initializer_list<const char*> globs) {
    return std::any_of(arguments.begin(), arguments.end(),
                       [&](const std::string& word) { return matches_any(word, globs); });
  };
  if (!has({"hip", "-xhip", "*.hip"}) || has({"-cuid=*", "-fuse-cuid=*"})) return arguments;
  Strings identity = without_options(arguments, {"-o", "-MF", "-MT", "-MQ"});
  // Or one more target would change the code of the others.
  std::erase_if(identity,
                [](const std::string& word) { return word.starts_with("--offload-arch="); });
  // meson names its folder anew each time, and so has relative paths.
  if (!glob_matches("*/.mesonpy-*", folder)) identity.push_back(folder);
  arguments.push_back("-cuid=" + stable_id(identity));
  return arguments;
}

Rewritten rewrite_arguments(const Strings& arguments, bool is_nvcc, const HeaderPaths& headers,
                            const fs::path& scratch) {
  Rewritten result;
  const auto shared = [&](const std::string& folder) {
    if (folder == headers.python) return headers.shared;
    return result.include_folders.emplace_back(folder);
  };
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    const bool has_next = at + 1 < arguments.size();
    if (has_next && matches_any(word, {"-I", "-isystem", "-iquote"})) {
      append(result.arguments, {word, shared(arguments[++at])});
    } else if (has_next && matches_any(word, {"--options-file", "-optf"})) {
      const fs::path copy = scratch / ("options" + std::to_string(at));
      append(result.arguments, {word, copy_options_file(arguments[++at], headers, copy)});
    } else if (has_next && is_nvcc && matches_any(word, {"--threads", "-t"})) {
      // Their number does not change the code. ccache can ignore only the one-word form.
      result.arguments.push_back("--threads=" + arguments[++at]);
    } else if (word == "-MMD") {
      result.arguments.emplace_back("-MD");
    } else if (const std::size_t start = joined_folder_at(word); start == 0) {
      result.arguments.push_back(word == headers.python ? headers.shared : word);
    } else if (!is_idle_meson_folder(word)) {
      result.arguments.push_back(word.substr(0, start) + shared(word.substr(start)));
    }
  }
  return result;
}

std::string describe_include_folder(const std::string& folder, const fs::path& job) {
  constexpr std::string_view requirements = "/requirements/";
  std::vector<fs::path> files;
  if (const std::size_t at = folder.find(requirements); at != std::string::npos) {
    const std::size_t end = at + requirements.size();
    files = matching(folder.substr(0, end),
                     glob_escape(split(folder.substr(end), '/')[0]) + "-*.dist-info");
  } else if (!matches_any(folder, {"/opt/*", "/usr/*"}) && !is_within(folder, job / "cache")) {
    files = matching(folder, "*");
    std::erase_if(files, [](const fs::path& file) {
      return !matches_any(file.filename(), {"*.h", "*.hpp", "*.cuh", "*.inc"});
    });
  }
  std::string text;
  for (const fs::path& file : files) text += file.string() + '\n';
  return text;
}

bool may_be_header(const std::string& name) {
  return !contains(name, '.') || matches_any(name, {"*.[hH]", "*.h[hpx+]*", "*.cuh", "*.in[cl]",
                                                    "*.def", "*.[it]pp", "*.tcc"});
}

void date_headers(const fs::path& folder) {
  constexpr std::time_t year_1981 = 347'155'200;
  constexpr std::size_t thirty_years = 946'080'000;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_regular_file() || !may_be_header(entry.path().filename()))
      continue;
    // A build and a test lay their packages out differently, as hard links to the same files.
    constexpr std::string_view packages = "/site-packages/";
    std::string name = entry.path().lexically_relative(folder);
    if (const std::size_t at = name.rfind(packages); at != std::string::npos)
      name.erase(0, at + packages.size());
    const std::size_t hash = std::hash<std::string>()(name);
    const utimbuf times{year_1981, year_1981 + static_cast<std::time_t>(hash % thirty_years)};
    // A hard link into uv's cache may be another user's, who has done the same.
    ::utime(entry.path().c_str(), &times);
  }
}

}  // namespace wheelgrid
