#include "agent/compile/step_runner.hpp"

#include <thread>

#include "agent/compile/dry_run.hpp"
#include "base/owned.hpp"

namespace wheelgrid {

std::string StepRunner::side_by_side(const std::vector<Work>& works) {
  Strings messages(works.size());
  {
    std::vector<std::jthread> threads;
    for (std::size_t at = 0; at < works.size(); ++at) {
      threads.emplace_back([&, at] {
        try {
          messages[at] = works[at]();
        } catch (...) {
          const std::scoped_lock lock(mutex_);
          if (!failure_) failure_ = std::current_exception();
          stop_.request_stop();
        }
      });
    }
  }
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return join(messages, "");
}

std::string StepRunner::execute(const Strings& command) const {
  Ran ran = run_step(command, context_, stop_.get_token());
  if (ran.exit_code != 0) throw StepFailed(std::move(ran));
  return ran.messages;
}

std::string StepRunner::execute_or_restore(const Strings& command, const Strings& outputs,
                                           const std::function<Strings()>& key) {
  if (context_.cache == nullptr) return execute(command);
  const Strings name = key();
  ++steps_;
  if (const auto found = context_.cache->find(name); found && found->size() == outputs.size() + 1) {
    for (std::size_t at = 0; at < outputs.size(); ++at)
      Owned::requested(outputs[at]).write(found->at(at + 1));
    ++restored_;
    return found->front();
  }
  Strings files = {execute(command)};
  for (const std::string& output : outputs) files.push_back(read_file(output));
  context_.cache->keep(name, files);
  return files[0];
}

Compiled StepRunner::make_object(const fs::path& output, const std::optional<ObjectKeys>& keys,
                                 const Preprocessed& host_pass, const Work& compile) const {
  if (keys) {
    if (const auto hit = restore_object(*keys, output, *context_.cache)) return *hit;
  }
  std::string messages;
  try {
    messages = compile();
  } catch (const StepFailed& failed) {
    File::standard_error().write(failed.ran.messages);
    return {.exit_code = failed.ran.exit_code};
  }
  File::standard_error().write(messages);
  Compiled compiled{.reason = reason(host_pass)};
  if (keys) compiled.reason += keep_object(*keys, output, messages, *context_.cache);
  return compiled;
}

std::string StepRunner::reason(const Preprocessed& host_pass) const {
  std::string text = "new or changed";
  if (host_pass.python && !host_pass.python->reason.empty())
    text += " for this Python: " + host_pass.python->reason;
  if (restored_ > 0)
    text +=
        "; " + std::to_string(restored_) + " of " + std::to_string(steps_) + " steps were cached";
  return text;
}

void refuse_other_files(const Strings& words, const Places& places) {
  for (const std::string& word : words) {
    const std::string file = word.substr(word.find_first_of("=@") + 1);
    std::error_code error;
    if (fs::is_regular_file(file, error) && !places.is_installed(file)) throw NotUnderstood(word);
  }
}

}  // namespace wheelgrid
