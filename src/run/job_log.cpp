#include "run/job_log.hpp"

#include <fcntl.h>

#include <utility>

namespace wheelgrid {

JobLog::JobLog(std::string job, fs::path file, const Strings& secrets, Observer& observer,
               std::stop_token stop)
    : job_(std::move(job)), path_(std::move(file)), observer_(observer), stop_(std::move(stop)) {
  for (const std::string& secret : secrets) append(secrets_, tokens(secret, "\r\n"));
  // The longest first, since one secret may lie inside another.
  std::sort(secrets_.begin(), secrets_.end(),
            [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
}

std::string JobLog::mask(std::string text) const {
  for (const std::string& secret : secrets_) text = replace_all(text, secret, "***");
  return text;
}

void JobLog::write(std::string_view text) {
  held_ += text;
  // Cut where no secret, whole or begun, lies across the cut.
  std::size_t cut = held_.size();
  for (bool moved = true; moved;) {
    moved = false;
    for (const std::string& secret : secrets_) {
      for (std::size_t at = cut - std::min(cut, secret.size() - 1); at < cut; ++at) {
        if (!secret.starts_with(std::string_view(held_).substr(at, secret.size()))) continue;
        cut = at;
        moved = true;
      }
    }
  }
  emit(mask(held_.substr(0, cut)));
  held_.erase(0, cut);
}

void JobLog::emit(const std::string& text) {
  if (text.empty()) return;
  constexpr std::size_t kept = 8192;
  tail_ += text;
  if (tail_.size() > kept) tail_.erase(0, tail_.size() - kept);
  if (const Strings lines = tokens(tail_, "\r\n"); !lines.empty()) {
    observer_.job_line(job_, lines.back());
  }
  if (path_.empty()) return;
  if (!file_) file_.emplace(path_, O_WRONLY | O_CREAT | O_APPEND);
  file_->write(text);
}

void JobLog::warn(const std::string& message, const std::string& hint) {
  note("warning: " + message);
  observer_.warning({.message = message, .hint = hint, .severity = Severity::warning});
}

void JobLog::rest() {
  observer_.job_rests(job_);
  emit(mask(std::exchange(held_, {})));
  file_.reset();
}

Strings JobLog::tail() const {
  constexpr std::ptrdiff_t most = 20;
  const Strings lines = tokens(tail_, "\r\n");
  return {lines.end() - std::min(most, std::ssize(lines)), lines.end()};
}

}  // namespace wheelgrid
