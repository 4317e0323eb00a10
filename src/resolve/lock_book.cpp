#include "resolve/lock_book.hpp"

#include "base/sha256.hpp"

namespace wheelgrid {

std::string LockBook::once(const std::string& request, const Compute& compute) {
  std::packaged_task<std::string()> task(compute);
  std::unique_lock lock(mutex_);
  const auto [entry, is_first] = answers_.try_emplace(request, task.get_future());
  const std::shared_future<std::string> answer = entry->second;
  lock.unlock();
  if (is_first) task();
  return answer.get();
}

std::string LockBook::get(const std::string& request, const Compute& compute) {
  return once(request, [&] {
    if (auto text = refresh_ ? std::nullopt : find(request)) return *text;
    std::string text = compute();
    record(request, text);
    return text;
  });
}

std::optional<std::string> LockBook::find(const std::string& request) const {
  const auto blob = store_.locked_blob(sha256(request));
  if (!blob || !store_.blobs().intact(*blob)) return std::nullopt;
  return store_.blobs().read(*blob);
}

void LockBook::record(const std::string& request, const std::string& text) const {
  store_.record_lock(sha256(request), store_.blobs().put_text(text));
}

}  // namespace wheelgrid
