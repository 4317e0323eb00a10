"""Builds the operator with torch's own helpers, which also translate the kernel for ROCm."""

import os

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension

if os.environ.get("FORCE_CUDA") == "1":
    extension = CUDAExtension("wheelgrid_demo_torch._ops", ["src/ops.cpp", "src/kernels.cu"])
else:
    extension = CppExtension("wheelgrid_demo_torch._ops", ["src/ops.cpp"])

setup(ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
