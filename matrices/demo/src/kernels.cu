// One source for CUDA and HIP, whose runtimes differ in their prefix.
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#include <stdexcept>

#include "demo.hpp"

namespace demo {
namespace {

void check(GPU(Error_t) status) {
  if (status != GPU(Success)) throw std::runtime_error(GPU(GetErrorString)(status));
}

class DeviceCopy {
 public:
  explicit DeviceCopy(const std::vector<float>& values) : bytes_(values.size() * sizeof(float)) {
    check(GPU(Malloc)(reinterpret_cast<void**>(&data), bytes_));
    check(GPU(Memcpy)(data, values.data(), bytes_, GPU(MemcpyHostToDevice)));
  }
  DeviceCopy(const DeviceCopy&) = delete;
  ~DeviceCopy() { static_cast<void>(GPU(Free)(data)); }

  void copy_to(std::vector<float>& values) const {
    check(GPU(Memcpy)(values.data(), data, bytes_, GPU(MemcpyDeviceToHost)));
  }

  float* data = nullptr;

 private:
  size_t bytes_;
};

}  // namespace

__global__ void saxpy_kernel(unsigned count, float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

int gpu_count() {
  int count = 0;
  return GPU(GetDeviceCount)(&count) == GPU(Success) ? count : 0;
}

void saxpy_on_gpu(float a, const std::vector<float>& x, std::vector<float>& y) {
  const DeviceCopy device_x(x);
  const DeviceCopy device_y(y);
  const auto count = static_cast<unsigned>(x.size());
  saxpy_kernel<<<(count + 255) / 256, 256>>>(count, a, device_x.data, device_y.data);
  check(GPU(GetLastError)());
  device_y.copy_to(y);
}

}  // namespace demo
