#include <ATen/core/Tensor.h>
#include <Python.h>
#include <torch/library.h>

namespace {

at::Tensor saxpy(double a, const at::Tensor& x, const at::Tensor& y) { return y.add(x, a); }

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ops"};

}  // namespace

TORCH_LIBRARY(wheelgrid_demo, library) {
  library.def("saxpy(float a, Tensor x, Tensor y) -> Tensor");
}
TORCH_LIBRARY_IMPL(wheelgrid_demo, CPU, library) { library.impl("saxpy", saxpy); }

PyMODINIT_FUNC PyInit__ops() { return PyModuleDef_Init(&definition); }
