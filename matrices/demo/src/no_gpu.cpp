#include <stdexcept>

#include "demo.hpp"

namespace demo {

int gpu_count() { return 0; }

void saxpy_on_gpu(float /*a*/, const std::vector<float>& /*x*/, std::vector<float>& /*y*/) {
  throw std::runtime_error("this wheel has no GPU code");
}

}  // namespace demo
