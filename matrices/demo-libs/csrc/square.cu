// square(values, count) squares them in place, and returns 0 unless there is no usable GPU.
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#elif defined(__CUDACC__)
#define GPU(name) cuda##name
#endif

#ifdef GPU

__global__ void square_kernel(float* values, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] *= values[i];
}

extern "C" int square(float* values, int count) {
  const size_t bytes = count * sizeof(float);
  float* device = nullptr;
  auto status = GPU(Malloc)(reinterpret_cast<void**>(&device), bytes);
  if (status != GPU(Success)) return status;
  status = GPU(Memcpy)(device, values, bytes, GPU(MemcpyHostToDevice));
  if (status == GPU(Success)) {
    square_kernel<<<1, 256>>>(device, count);
    status = GPU(GetLastError)();
  }
  if (status == GPU(Success)) status = GPU(Memcpy)(values, device, bytes, GPU(MemcpyDeviceToHost));
  static_cast<void>(GPU(Free)(device));
  return status;
}

#else

extern "C" int square(float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] *= values[i];
  return 0;
}

#endif
