#include "agent/compile/command_line.hpp"

#include <optional>

namespace wheelgrid {
namespace {

using Role = Flag::Role;

enum class Form {
  glob,    // One word.
  joined,  // -Ifolder or -I folder
  equals,  // --threads=2 or --threads 2
};
enum class For { all, host, nvcc };

struct Row {
  Role role;
  For driver;
  Form form;
  Strings names;
};

/// The first row that fits counts. Those for the host also read what clang passes to `clang -cc1`.
const std::vector<Row>& flag_table() {
  using enum Role;
  using enum Form;
  constexpr For all = For::all;
  constexpr For host = For::host;
  constexpr For nvcc = For::nvcc;
  static const std::vector<Row> table = {
      {include_folder, all, joined, tokens("-I -isystem -iquote -idirafter")},
      {whole_call, host, equals, tokens("-include-pch -Xclang -Xpreprocessor -aux-info")},
      {preprocessor, all, joined, tokens("-D -U -include -imacros")},
      {include_folder, nvcc, equals, tokens("--include-path --system-include")},
      {makes_object, all, glob, tokens("-c --compile -dc --device-c -emit-obj -emit-llvm-bc")},
      {stop_early, all, glob,
       tokens("-E --preprocess -M -MM --generate-dependencies -S -fsyntax-only -### -dryrun "
              "--dryrun")},
      {output, host, joined, tokens("-o")},
      {output, nvcc, equals, tokens("-o --output-file")},
      {language, host, joined, tokens("-x")},
      {language, nvcc, equals, tokens("-x --x")},

      {lists_dependencies, all, glob,
       tokens("-MD -MMD -sys-header-deps --generate-*-with-compile")},
      {depfile, all, joined, tokens("-MF")},
      {depfile, all, equals, tokens("--dependency-output -dependency-file")},
      {dependency_target, all, joined, tokens("-MT -MQ")},
      {dependency_target, nvcc, equals, tokens("--dependency-target-name")},
      {phony_dependencies, all, glob, tokens("-MP --generate-dependency-targets")},

      {gencode, nvcc, equals, tokens("-gencode --generate-code")},
      {gpu_architecture, nvcc, equals, tokens("-arch --gpu-architecture")},
      {gpu_code, nvcc, equals, tokens("-code --gpu-code")},
      {offload_arch, host, equals, tokens("--offload-arch --cuda-gpu-arch")},
      {unit_id, host, glob, tokens("-cuid=* -fuse-cuid=*")},

      {threads, nvcc, equals, tokens("--threads -t")},
      {threads, nvcc, glob, tokens("-t[0-9]*")},
      {options_file, nvcc, equals, tokens("--options-file -optf")},
      {code, nvcc, equals,
       tokens("-Xcompiler --compiler-options -Xptxas --ptxas-options -Xcudafe -Xcicc -Xfatbin "
              "-Xlinker --linker-options -Xnvlink --nvlink-options -ccbin --compiler-bindir")},
      // These make nvcc itself print or write more than its steps do.
      {whole_call, nvcc, glob,
       tokens("-keep --keep -keep-dir* --keep-dir* -save-temps --save-temps -v --verbose -time* "
              "--time* -clean* --clean* -*-in-ptx -*-time-trace* -odir* --output-directory* "
              "-objtemp --objdir*")},

      {preprocessor, host, equals,
       tokens("-internal-isystem -internal-externc-isystem -fdebug-compilation-dir "
              "-fcoverage-compilation-dir")},
      {whole_call, host, glob, tokens("-Wp,*,*")},
      {preprocessor, host, glob, tokens("-Wp,-[DU]*")},
      // These read the source itself, or the name of the output, or change what -E writes.
      {whole_call, host, glob,
       tokens("@* -Wp,* -save-temps* --save-temps* --coverage -gsplit* -gen-* -gembed* "
              "-fprofile* -f*-profile* -f*coverage* -f*plugin* -fdump* -f*-info* -fstack-usage "
              "-f*record* -ftime-* -fmodule* -fdeps* -fxray* -fsycl* -fpreprocessed -fdirectives* "
              "-fpch* -fembed* -fopenmp-targets* -fbranch-prob* -fsanitize* -f*-charset=* "
              "-fdebug-macro -fdebug-cpp -fminimize-whitespace -fuse-line-directives -fms-* "
              "-frewrite-* -fkeep-system-includes -fdiagnostics-*format* -fdiagnostics-*-output*")},
      {code, host, equals,
       tokens("--param -mllvm -mlink-builtin-bitcode -mlink-bitcode-file -main-file-name "
              "-Xassembler -Xlinker --sysroot -target --target")},
      {code, host, joined, tokens("-isysroot -B -L")},
      {code, host, glob,
       tokens("-O* -W* -w -std=* --std=* -g* -m* -f* -l* -pthread -pipe -pedantic* -ansi -shared "
              "-stdlib=* -nostdinc* --gcc-toolchain=* --gcc-install-dir=*")},

      {source, all, glob, tokens("[!-@]*.[cCsS] [!-@]*.c[cu] [!-@]*.c[px+][px+] [!-@]*.hip")},
      {other_input, all, glob, tokens("[!-]*")},
  };
  return table;
}

/// `next` is null after the last word.
std::optional<Flag> read_as(const Row& row, const std::string& name, const std::string& word,
                            const std::string* next, bool is_nvcc) {
  if (row.form == Form::glob) {
    // Most rows are ruled out by their first letters, which is much quicker than a glob.
    if (!word.starts_with(std::string_view(name).substr(0, name.find_first_of("*["))) ||
        !glob_matches(name, word))
      return std::nullopt;
    return Flag{row.role, word, word.starts_with('-') ? "" : word, {word}};
  }
  if (!word.starts_with(name)) return std::nullopt;
  if (word == name) {
    if (next == nullptr) return std::nullopt;
    return Flag{row.role, name, *next, {word, *next}};
  }
  const bool has_equals = word[name.size()] == '=' && (is_nvcc || row.form == Form::equals);
  if (row.form == Form::equals && !has_equals) return std::nullopt;
  return Flag{row.role, name, word.substr(name.size() + (has_equals ? 1 : 0)), {word}};
}

Flag read_flag(const std::string& word, const std::string* next, bool is_nvcc) {
  for (const Row& row : flag_table()) {
    if (row.driver == (is_nvcc ? For::host : For::nvcc)) continue;
    for (const std::string& name : row.names) {
      if (auto flag = read_as(row, name, word, next, is_nvcc)) return std::move(*flag);
    }
  }
  return {Role::unknown, word, {}, {word}};
}

}  // namespace

void Flag::set_value(const std::string& new_value) {
  words.back().replace(words.back().size() - value.size(), value.size(), new_value);
  value = new_value;
}

CommandLine::CommandLine(Driver of, const Strings& command) : driver(of), program(command.at(0)) {
  for (std::size_t at = 1; at < command.size(); at += flags.back().words.size()) {
    const std::string* next = at + 1 < command.size() ? &command[at + 1] : nullptr;
    flags.push_back(read_flag(command[at], next, driver == Driver::nvcc));
  }
}

const Flag* CommandLine::find(Roles roles) const {
  const auto found = std::find_if(flags.rbegin(), flags.rend(),
                                  [&](const Flag& flag) { return contains(roles, flag.role); });
  return found == flags.rend() ? nullptr : &*found;
}

std::string CommandLine::value(Role role) const {
  const Flag* flag = find({role});
  return flag == nullptr ? "" : flag->value;
}

bool CommandLine::has_word(std::initializer_list<const char*> globs) const {
  return std::ranges::any_of(flags,
                             [&](const Flag& flag) { return matches_any(flag.words[0], globs); });
}

bool CommandLine::offloads() const {
  const std::string language = value(Role::language);
  return driver == Driver::nvcc || language == "hip" || language == "cuda" ||
         (language.empty() && matches_any(value(Role::source), {"*.hip", "*.cu"})) ||
         has_word({"--offload*", "-fopenmp-targets*"});
}

Strings CommandLine::command() const {
  Strings words = {program};
  for (const Flag& flag : flags) append(words, flag.words);
  return words;
}

CommandLine CommandLine::without(Roles roles) const {
  CommandLine rest = *this;
  std::erase_if(rest.flags, [&](const Flag& flag) { return contains(roles, flag.role); });
  return rest;
}

CommandLine CommandLine::after_preprocessor() const {
  using enum Role;
  return without({source, output, language, include_folder, preprocessor, lists_dependencies,
                  depfile, dependency_target, phony_dependencies});
}

}  // namespace wheelgrid
