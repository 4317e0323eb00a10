#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "store/store.hpp"

namespace wheelgrid {

/// Answers each request once. Later runs get the same answer from the store, until a refresh.
class LockBook {
 public:
  LockBook(Store& store, bool refresh) : store_(store), refresh_(refresh) {}

  using Compute = std::function<std::string()>;

  /// The text locked for `request`, which `compute` gives if there is none.
  std::string get(const std::string& request, const Compute& compute);
  /// Computes once in this run and stores nothing. Those who ask meanwhile wait, and an error is
  /// theirs too.
  std::string once(const std::string& request, const Compute& compute);

  /// These two go straight to the store, refresh or not.
  [[nodiscard]] std::optional<std::string> find(const std::string& request) const;
  void record(const std::string& request, const std::string& text) const;

  [[nodiscard]] bool refreshing() const { return refresh_; }

 private:
  Store& store_;
  bool refresh_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::string>> answers_;
};

}  // namespace wheelgrid
