#include "agent/compile/host_flags.hpp"

#include <array>
#include <cstdio>

#include "base/files.hpp"

namespace wheelgrid {
namespace {

bool is_for_preprocessor(const std::string& word) {
  return matches_any(word, {"-I?*", "-D?*", "-U?*", "-isystem?*", "-iquote?*", "-MD", "-MP", "-c"});
}

bool only_decides_code(const std::string& word) {
  if (const std::size_t at = word.find('='); at != std::string::npos) {
    std::error_code error;
    if (fs::is_regular_file(word.substr(at + 1), error)) return false;
  }
  if (matches_any(word, {"-Wp,-[DU]*"})) return std::count(word.begin(), word.end(), ',') == 1;
  return matches_any(word, {"-O*", "-W*", "-w", "-std=*", "--std=*", "-g*", "-m*", "-f*",
                            "-pthread", "-pipe", "-pedantic*", "-ansi", "--sysroot=*", "--target=*",
                            "-stdlib=*", "-nostdinc*"}) &&
         !matches_any(word, {"-W[alp],*",
                             "*native*",
                             "-mllvm*",
                             "-gsplit*",
                             "-gen-*",
                             "-f*profile*",
                             "-f*coverage*",
                             "-f*plugin*",
                             "-fdump*",
                             "-f*-info*",
                             "-fstack-usage",
                             "-f*record*",
                             "-ftime-*",
                             "-fmodule*",
                             "-fdeps*",
                             "-fxray*",
                             "-fsycl*",
                             "-fsyntax-only",
                             "-fpreprocessed",
                             "-fdirectives*",
                             "-fpch*",
                             "-fembed*",
                             "-f*offload*",
                             "-fbranch-prob*",
                             "-fsanitize*",
                             "-f*-charset=*",
                             "-fdiagnostics-*format*",
                             "-fdiagnostics-*-output*"});
}

}  // namespace

HostFlags read_host_flags(const Strings& arguments) {
  HostFlags flags;
  const bool warnings_count = std::any_of(arguments.begin(), arguments.end(), [](const auto& word) {
    return word.starts_with("-Werror");
  });
  for (std::size_t at = 0; at < arguments.size() && flags.unknown.empty(); ++at) {
    const std::string& word = arguments[at];
    const std::string next = at + 1 < arguments.size() ? arguments[at + 1] : "";
    if (matches_any(word, {"-o", "-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include",
                           "-MF", "-MT", "-MQ"})) {
      if (word == "-o") flags.output = next;
      flags.names_target = flags.names_target || word == "-MT" || word == "-MQ";
      ++at;
    } else if (word == "-x" && (next == "c" || next == "c++")) {
      append(flags.deciding, {word, arguments[++at]});
    } else if (flags.source.empty() &&
               matches_any(word, {"[!-@]*.[cC]", "[!-@]*.cc", "[!-@]*.c[px+][px+]"})) {
      flags.source = flags.deciding.emplace_back(word);
    } else if (only_decides_code(word)) {
      flags.records_source = flags.records_source || matches_any(word, {"-g", "-g[!0]*", "-flto*"});
      // Pythons differ in these.
      if (warnings_count || !matches_any(word, {"-Wall", "-Wsign-compare", "-Wno-unused-result",
                                                "-Wunreachable-code"}))
        flags.deciding.push_back(word);
    } else if (!is_for_preprocessor(word)) {
      flags.unknown = word;
    }
  }
  // Each of conda's Pythons names the folder that it was built in.
  std::erase_if(flags.deciding, [&](const std::string& word) {
    return !flags.records_source && word.starts_with("-fdebug-prefix-map=");
  });
  if (flags.output.empty()) flags.output = fs::path(flags.source).filename().replace_extension("o");
  if (flags.output == "-") flags.unknown = "-o -";
  return flags;
}

Strings with_one_overflow_rule(const Strings& arguments, bool is_clang) {
  Strings result;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (matches_any(word, {"-fno-wrapv*", "-fstrict-overflow", "-ftrapv", "-fsanitize*", "-X*"}))
      return arguments;
    if (word != "-fwrapv" && word != "-fno-strict-overflow") {
      result.push_back(word);
      continue;
    }
    // For clang the second implies the first, and it warns of the two together.
    if (!is_clang) result.emplace_back("-fwrapv");
    result.emplace_back("-fno-strict-overflow");
  }
  return result;
}

Strings without_options(const Strings& arguments, const Strings& options) {
  Strings rest;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (contains(options, arguments[at])) {
      ++at;
    } else {
      rest.push_back(arguments[at]);
    }
  }
  return rest;
}

std::string stable_id(const Strings& texts) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016zx",
                std::hash<std::string>()(join(texts, "\n")));
  return digits.data();
}

}  // namespace wheelgrid
