#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <set>

#include "agent/compile/host_flags.hpp"
#include "agent/compile/nvcc_plan.hpp"
#include "agent/compile/step_runner.hpp"
#include "base/error.hpp"
#include "base/owned.hpp"

namespace wheelgrid {
namespace {

/// The steps write the paths of their files into the object. Through a descriptor that they
/// inherit, every compile has its own folder under the same path.
class KeepFolder {
 public:
  static constexpr int descriptor = 200;
  static constexpr const char* path = "/proc/self/fd/200";

  explicit KeepFolder(const fs::path& folder) {
    fs::create_directory(folder);
    if (::fcntl(descriptor, F_GETFD) != -1 ||
        ::dup2(File(folder, O_RDONLY | O_DIRECTORY).descriptor(), descriptor) != descriptor)
      throw NotUnderstood("a descriptor that is in use");
  }
  KeepFolder(KeepFolder&&) = delete;
  ~KeepFolder() { ::close(descriptor); }
};

class CudaCompile {
 public:
  CudaCompile(const Strings& command, CompileContext context)
      : context_(std::move(context)),
        flags_(read_nvcc_flags({command.begin() + 1, command.end()}, context_.env)) {
    Strings dry_run = {command[0], "--dryrun", "--keep", "--keep-dir", KeepFolder::path};
    append(dry_run, flags_.arguments);
    const Ran ran = run_step(dry_run, context_);
    if (ran.exit_code != 0) throw NotUnderstood("an error of nvcc --dryrun");
    plan_ = parse_nvcc_plan(ran.messages, KeepFolder::path);
    for (const auto& [name, value] : plan_.variables) context_.env[name] = value;
    host_ = read_host_flags({plan_.host.begin() + 1, plan_.host.end()});
    output_ = plan_.host.back();
    if (plan_.host.end()[-2] != "-o") throw NotUnderstood("the steps of this toolkit");
    for_each_step([&](const NvccStep& step) { check_files(step.command); });
    check_files(plan_.fatbinary);
  }

  Compiled run() {
    preprocess();
    write_dependencies();
    write_module_id();
    return steps_.make_object(output_, object_keys(), sources_.at(plan_.cudafe.input),
                              [&] { return compile(); });
  }

 private:
  using Work = StepRunner::Work;

  void for_each_step(const std::function<void(const NvccStep&)>& visit) const {
    visit(plan_.cudafe);
    for (const NvccPlan::Target& target : plan_.targets) {
      visit(target.cicc);
      std::for_each(target.ptxas.begin(), target.ptxas.end(), visit);
    }
  }

  void check_files(const Strings& command) const {
    refuse_other_files(without_options({command.begin() + 1, command.end()},
                                       {"--orig_src_file_name", "--orig_src_path_name"}),
                       context_.places);
  }

  void preprocess() {
    std::vector<Work> works;
    for (const NvccStep& step : plan_.preprocessors) {
      works.emplace_back([this, &step, &source = sources_[step.outputs[0]]] {
        const std::string messages = steps_.execute(step.command);
        source = Preprocessed(read_file(step.outputs[0]), context_);
        if (source.files.empty()) throw NotUnderstood("its line markers");
        return messages;
      });
    }
    try {
      plan_.messages += steps_.side_by_side(works);
    } catch (const StepFailed&) {
      // Should our folder be the cause, nvcc succeeds; if not, it soon says the same.
      throw NotUnderstood("an error of the preprocessor");
    }
  }

  void write_dependencies() const {
    if (plan_.depfile.empty()) return;
    std::string rule =
        (flags_.dependency_target.empty() ? output_ : flags_.dependency_target) + " :";
    std::string phony;
    std::set<std::string> seen;
    for (const auto& [name, source] : sources_) {
      for (const std::string& file : source.files) {
        if (!seen.insert(file).second) continue;
        rule += (seen.size() > 1 ? " \\\n    " : " ") + make_escape(file);
        if (flags_.lists_phony_targets && seen.size() > 1)
          phony += '\n' + make_escape(file) + ":\n";
      }
    }
    Owned::requested(plan_.depfile).write(rule + '\n' + phony);
  }

  /// The symbols of an unnamed namespace hold it, and are global. So it must differ whenever two
  /// objects do, since one source may be compiled twice for one library.
  void write_module_id() {
    const Preprocessed& host = sources_.at(plan_.cudafe.input);
    const Strings identity = {plan_.source,
                              host.depends_on_python_at_most(PythonUse::Extent::host_code)
                                  ? host.python->text
                                  : without_line_markers(host.text)};
    std::string name = fs::path(plan_.source).filename();
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    const std::string id = stable_id(identity);
    module_id_ =
        '_' + id.substr(0, 8) + '_' + std::to_string(name.size()) + '_' + name + '_' + id.substr(8);
    write_file(plan_.module_id, module_id_);
  }

  [[nodiscard]] bool has_device_flag(std::initializer_list<std::string> flags) const {
    return std::any_of(flags.begin(), flags.end(), [&](const std::string& flag) {
      return contains(plan_.targets[0].cicc.command, flag);
    });
  }

  [[nodiscard]] Strings key_of(const Strings& command) const {
    const bool has_paths = host_.records_source || has_device_flag({"-g", "-generate-line-info"});
    return {describe_program(command[0], context_), pack(command),
            contains(command, plan_.module_id) ? module_id_ : "",
            has_paths ? fs::current_path().string() : ""};
  }

  [[nodiscard]] std::optional<ObjectKeys> object_keys() const {
    if (context_.cache == nullptr || !host_.unknown.empty() ||
        assembler_reads_files(sources_.at(plan_.cudafe.input).text))
      return std::nullopt;
    Strings common = key_of(plan_.fatbinary);
    append(common, {describe_program(plan_.host[0], context_), pack(host_.deciding)});
    // The stub of a kernel is compiled as it is, and so these reach it.
    for (const std::string& word : plan_.host) {
      if (word.starts_with("-D")) common.push_back(word);
    }
    for_each_step([&](const NvccStep& step) { append(common, key_of(step.command)); });
    ObjectKeys keys{common, common};
    bool is_shared = !host_.records_source && !has_device_flag({"-g"});
    for (const auto& [name, source] : sources_) {
      append(keys.exact, {"exact", source.text});
      is_shared = is_shared && source.depends_on_python_at_most(PythonUse::Extent::nothing);
      if (is_shared) append(keys.shared, {"shared", source.python->text});
    }
    if (!is_shared) keys.shared.clear();
    return keys;
  }

  std::string execute_or_restore(const NvccStep& step, bool is_device_pass = false) {
    return steps_.execute_or_restore(step.command, step.outputs, [&] {
      Strings key = key_of(step.command);
      if (is_device_pass && !has_device_flag({"-g"}) &&
          sources_.at(step.input).depends_on_python_at_most(PythonUse::Extent::host_code)) {
        append(key, {"shared", sources_.at(step.input).python->text});
      } else {
        append(key, {"exact", read_file(step.input)});
      }
      return key;
    });
  }

  std::string compile_target(const NvccPlan::Target& target) {
    const std::string messages = execute_or_restore(target.cicc, true);
    std::vector<Work> works;
    for (const NvccStep& ptxas : target.ptxas)
      works.emplace_back([&] { return execute_or_restore(ptxas); });
    return messages + steps_.side_by_side(works);
  }

  std::string compile() {
    std::vector<Work> works;
    for (const NvccPlan::Target& target : plan_.targets)
      works.emplace_back([&] { return compile_target(target); });
    works.emplace_back([&] { return execute_or_restore(plan_.cudafe); });
    plan_.messages += steps_.side_by_side(works);
    plan_.messages += steps_.execute(plan_.fatbinary);
    return plan_.messages + steps_.execute(plan_.host);
  }

  CompileContext context_;
  NvccFlags flags_;
  NvccPlan plan_;
  HostFlags host_;
  std::string output_;
  std::string module_id_;
  std::map<std::string, Preprocessed> sources_;
  StepRunner steps_{context_};
};

}  // namespace

Compiled compile_cuda(const Strings& command, const CompileContext& context) {
  try {
    const KeepFolder folder(context.scratch / "nvcc");
    return CudaCompile(command, context).run();
  } catch (const NotUnderstood& refusal) {
    return compile_plainly(command, context, "left to plain nvcc because of " + refusal.cause);
  }
}

}  // namespace wheelgrid
