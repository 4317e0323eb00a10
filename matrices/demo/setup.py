"""Builds the extension for the toolkit that the job's variables name, or else for the CPU."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

VARIANT = os.environ.get("CU_VERSION", "cpu")


def library_folders(toolkit: Path) -> list[str]:
    return [str(toolkit / name) for name in ("lib64", "lib") if (toolkit / name).is_dir()]


def cuda_command(extension: Extension) -> list[str]:
    command = [os.environ["CUDACXX"], "-ccbin", os.environ["CUDAHOSTCXX"], "-Xcompiler", "-fPIC"]
    for target in os.environ["CUDAARCHS"].split(";"):
        number, _, only = target.partition("-")
        code = f"sm_{number}" if only == "real" else f"[sm_{number},compute_{number}]"
        command += ["-gencode", f"arch=compute_{number},code={code}"]
    extension.library_dirs += library_folders(Path(os.environ["CUDA_HOME"]))
    extension.libraries += ["cudart_static", "dl", "rt", "pthread"]
    return command


def hip_command(extension: Extension) -> list[str]:
    rocm = Path(os.environ["ROCM_PATH"])
    extension.library_dirs += library_folders(rocm)
    extension.libraries.append("amdhip64")
    targets = [f"--offload-arch={target}" for target in os.environ["GPU_TARGETS"].split(";")]
    return [str(rocm / "llvm/bin/clang++"), "-x", "hip", f"--rocm-path={rocm}", "-fPIC", *targets]


class BuildKernels(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if VARIANT == "cpu":
            extension.sources = [*extension.sources, "src/no_gpu.cpp"]
        else:
            command = (cuda_command if VARIANT.startswith("cu") else hip_command)(extension)
            kernels = Path(self.build_temp, "kernels.o")
            kernels.parent.mkdir(parents=True, exist_ok=True)
            command += ["-std=c++17", "-O2", "-c", "src/kernels.cu", "-o", str(kernels)]
            print(*command)
            subprocess.run(command, check=True)
            extension.extra_objects.append(str(kernels))
        super().build_extension(extension)


setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=[
        Extension(
            "wheelgrid_demo._core",
            sources=["src/module.cpp", "src/numbers.cpp"],
            define_macros=[("DEMO_VARIANT", f'"{VARIANT}"')],
            extra_compile_args=["-std=c++17"],
            language="c++",
        )
    ],
)
