#include "job/toolchain/provider.hpp"

#include "base/error.hpp"

namespace wheelgrid {

// The build writes a row for each file of providers/, which defines this function.
#define PROVIDER(name) std::shared_ptr<const Provider> make_##name##_provider();
#include "providers.inc"
#undef PROVIDER

Providers::Providers() {
#define PROVIDER(name) all_[#name] = make_##name##_provider();
#include "providers.inc"
#undef PROVIDER
}

const Provider& Providers::named(const std::string& name) const {
  if (has(name)) return *all_.at(name);
  throw Error("this wheelgrid has no toolchain provider " + name, "upgrade wheelgrid",
              Fault::unavailable);
}

}  // namespace wheelgrid
