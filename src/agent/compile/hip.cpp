#include "agent/compile/hip_plan.hpp"
#include "agent/compile/step_runner.hpp"
#include "base/owned.hpp"

namespace wheelgrid {
namespace {

void add_headers(const std::string& depfile, const std::string& headers) {
  if (!depfile.empty())
    Owned::requested(depfile).write(with_all_headers(read_file(depfile), headers));
}

class HipCompile {
 public:
  HipCompile(const Strings& command, CompileContext context)
      : context_(std::move(context)),
        flags_(read_hip_flags({command.begin() + 1, command.end()})),
        folder_(context_.scratch / "hip") {
    if (context_.env.contains("CCC_OVERRIDE_OPTIONS")) throw NotUnderstood("CCC_OVERRIDE_OPTIONS");
    fs::create_directory(folder_);
    context_.env["TMPDIR"] = folder_;
    Strings dry_run = command;
    dry_run.emplace_back("-###");
    const Ran ran = run_step(dry_run, context_);
    if (ran.exit_code != 0) throw NotUnderstood("an error of its driver");
    plan_ = parse_hip_plan(ran.messages);
    for (HipPlan::Target& target : plan_.targets) {
      target.compile = without_dependencies(target.compile);
      check_files(target.compile);
      check_files(target.link);
    }
    check_files(without_dependencies(plan_.host));
  }

  Compiled run(const std::string& depfile) {
    preprocess(depfile);
    plan_.host = without_dependencies(plan_.host);
    return steps_.make_object(value_of(plan_.host, "-o"), object_keys(), sources_.back(),
                              [&] { return compile(); });
  }

 private:
  [[nodiscard]] bool is_temporary(const std::string& word) const {
    return word.find(folder_.string()) != std::string::npos;
  }

  void check_files(const Strings& command) const {
    Strings words = without_options({command.begin() + 1, command.end()},
                                    {"-o", "-include", "-main-file-name"});
    std::erase_if(words, [&](const std::string& word) {
      return word == plan_.host.back() || is_temporary(word);
    });
    refuse_other_files(words, context_.places);
  }

  [[nodiscard]] const Strings& pass(std::size_t index) const {
    return index < plan_.targets.size() ? plan_.targets[index].compile : plan_.host;
  }

  /// The host's pass also writes the dependency file.
  void preprocess(const std::string& depfile) {
    sources_.resize(plan_.targets.size() + 1);
    std::vector<StepRunner::Work> works;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      works.emplace_back([this, index] {
        const fs::path text = folder_ / (std::to_string(index) + ".i");
        const std::string messages = steps_.execute(as_preprocessor(pass(index), text));
        sources_[index] = Preprocessed(read_file(text), context_);
        return messages;
      });
    }
    try {
      steps_.side_by_side(works);
    } catch (const StepFailed&) {
      throw NotUnderstood("an error of the preprocessor");
    }
    Strings headers;
    for (const Preprocessed& source : sources_) {
      if (!source.names_real_files()) throw NotUnderstood("its line markers");
      if (assembler_reads_files(source.text)) throw NotUnderstood(".incbin or .include");
      append(headers, source.files);
    }
    add_headers(depfile, join(headers, "\n"));
  }

  /// The names of its own files are new each time, and reach no result.
  [[nodiscard]] Strings key_of(const Strings& command) const {
    Strings words = without_options(command, {"-o"});
    std::erase_if(words, [&](const std::string& word) {
      return is_temporary(word) ||
             (!flags_.records_source && glob_matches("-f*-compilation-dir=*", word));
    });
    return {"hip", describe_program(command[0], context_), pack(words)};
  }

  [[nodiscard]] bool is_shared(std::size_t index) const {
    const bool is_host = index == plan_.targets.size();
    return !flags_.records_source &&
           sources_[index].depends_on_python_at_most(is_host ? PythonUse::Extent::nothing
                                                             : PythonUse::Extent::host_code);
  }

  [[nodiscard]] Strings key_of_pass(std::size_t index, bool shared) const {
    const Preprocessed& source = sources_[index];
    Strings key = key_of(pass(index));
    append(key, project_texts(source, context_.places));
    append(key, shared && source.python ? Strings{"shared", source.python->text}
                                        : Strings{"exact", source.text});
    return key;
  }

  [[nodiscard]] std::optional<ObjectKeys> object_keys() const {
    if (context_.cache == nullptr) return std::nullopt;
    Strings common = key_of(plan_.bundle);
    for (const HipPlan::Target& target : plan_.targets) append(common, key_of(target.link));
    ObjectKeys keys{common, common};
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      append(keys.exact, key_of_pass(index, false));
      if (!is_shared(index)) keys.shared.clear();
      if (!keys.shared.empty()) append(keys.shared, key_of_pass(index, true));
    }
    return keys;
  }

  std::string compile_target(std::size_t index) {
    const HipPlan::Target& target = plan_.targets[index];
    const std::string object = value_of(target.compile, "-o");
    const std::string messages = steps_.execute_or_restore(
        target.compile, {object}, [&] { return key_of_pass(index, is_shared(index)); });
    return messages + steps_.execute_or_restore(target.link, {value_of(target.link, "-o")}, [&] {
      Strings key = key_of(target.link);
      key.push_back(read_file(object));
      return key;
    });
  }

  std::string compile() {
    std::vector<StepRunner::Work> works;
    for (std::size_t index = 0; index < plan_.targets.size(); ++index)
      works.emplace_back([this, index] { return compile_target(index); });
    plan_.messages += steps_.side_by_side(works);
    plan_.messages += steps_.execute(plan_.bundle);
    return plan_.messages + steps_.execute(plan_.host);
  }

  CompileContext context_;
  HostFlags flags_;
  fs::path folder_;
  HipPlan plan_;
  std::vector<Preprocessed> sources_;  // Of each target, and then of the host.
  StepRunner steps_{context_};
};

Compiled compile_all_passes(const Strings& command, const std::string& depfile,
                            CompileContext context, const std::string& reason) {
  const fs::path headers = context.scratch / "headers";
  context.env["CC_PRINT_HEADERS"] = "1";
  context.env["CC_PRINT_HEADERS_FILE"] = headers;
  const Compiled compiled = compile_plainly(command, context, reason);
  if (compiled.exit_code == 0 && fs::exists(headers)) add_headers(depfile, read_file(headers));
  return compiled;
}

}  // namespace

Compiled compile_hip(const Strings& command, const std::string& depfile,
                     const CompileContext& context) {
  try {
    return HipCompile(command, context).run(depfile);
  } catch (const NotUnderstood& refusal) {
    return compile_all_passes(command, depfile, context,
                              "left to plain clang because of " + refusal.cause);
  }
}

}  // namespace wheelgrid
