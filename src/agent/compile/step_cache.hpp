#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace wheelgrid {

/// Keeps the files that a step of a compile has made, under all that decided them.
class StepCache {
 public:
  virtual ~StepCache() = default;
  [[nodiscard]] virtual std::optional<Strings> find(const Strings& key) const = 0;
  virtual void keep(const Strings& key, const Strings& files) const = 0;
};

/// Has ccache do it, and so shares its bound on size, its checksums and its remote storage.
class CcacheSteps : public StepCache {
 public:
  /// `env` says where ccache stores; `toolchain` is part of every key.
  CcacheSteps(std::string ccache, Variables env, std::string toolchain, fs::path scratch);

  [[nodiscard]] std::optional<Strings> find(const Strings& key) const override;
  void keep(const Strings& key, const Strings& files) const override;

 private:
  [[nodiscard]] bool ask(const Strings& key, const fs::path& folder, const char* compiler) const;

  std::string ccache_;
  Variables env_;
  std::string toolchain_;
  fs::path scratch_;
};

/// One text from many, such that no two lists give the same.
std::string pack(const Strings& texts);
std::optional<Strings> unpack(std::string_view packed);

}  // namespace wheelgrid
