#include "resolve/lock_book.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/sha256.hpp"

namespace wheelgrid {

std::string LockBook::once(const std::string& request, const Compute& compute) {
  std::packaged_task<std::string()> task([&] {
    for (int retries = retries_;; --retries) {
      try {
        return compute();
      } catch (const Error& error) {
        if (retries == 0 || error.fault() != Fault::failure) throw;
      }
    }
  });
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

std::optional<std::string> LockBook::find(const std::string& request) {
  auto blob = pinned(request);
  if (!blob) blob = store_.locked_blob(sha256(request));
  if (!blob || !store_.blobs().intact(*blob)) return std::nullopt;
  pin(request, *blob);
  return store_.blobs().read(*blob);
}

void LockBook::record(const std::string& request, const std::string& text) {
  const std::string blob = store_.blobs().put_text(text);
  store_.record_lock(sha256(request), blob);
  pin(request, blob);
}

std::optional<std::string> LockBook::pinned(const std::string& request) {
  const std::scoped_lock lock(mutex_);
  const auto found = pins_.find(sha256(request));
  return found == pins_.end() ? std::nullopt : std::optional(found->second);
}

void LockBook::pin(const std::string& request, const std::string& blob) {
  const std::string digest = sha256(request);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(pins_[digest], blob) != blob) new_pins_[digest] = blob;
}

std::map<std::string, std::string> LockBook::take_new_pins() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(new_pins_, {});
}

}  // namespace wheelgrid
