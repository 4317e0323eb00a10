// Uses nothing of Python, so one compile serves every Python.
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

namespace {

template <typename Number>
__global__ void saxpy_kernel(int64_t count, Number a, const Number* x, Number* y) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

at::Tensor saxpy(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y do not match");
  const c10::cuda::CUDAGuard device(x.device());
  const at::Tensor scaled = x.contiguous();
  at::Tensor sums = y.clone(at::MemoryFormat::Contiguous);
  const int64_t count = x.numel();
  if (count == 0) return sums;
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "saxpy", [&] {
    saxpy_kernel<scalar_t><<<(count + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        count, static_cast<scalar_t>(a), scaled.data_ptr<scalar_t>(), sums.data_ptr<scalar_t>());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return sums;
}

}  // namespace

TORCH_LIBRARY_IMPL(wheelgrid_demo, CUDA, library) { library.impl("saxpy", saxpy); }
