#include <cstdint>

#include "base/host.hpp"
#include "fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace wheelgrid;
  static const FuzzTarget target = fuzz_targets().at(host_variable("FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
