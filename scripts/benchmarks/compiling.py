"""Builds, against cibuildwheel and against an emulated compiler."""

import json
import shutil
import tomllib
import uuid
from pathlib import Path

from measure import PEERS, ROOT, WHEELGRID, Cost, compare, measure, run, say, unpack_sdist
from peer import Cibuildwheel

KERNEL = """
#include <cub/cub.cuh>
int sort{number}({key}* keys, int* values, int count, void* scratch, size_t bytes) {{
  return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys + count, values, values + count,
                                         count);
}}
"""
MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sorts"};
PyMODINIT_FUNC PyInit_sorts() { return PyModuleDef_Init(&definition); }
"""
CMAKE = """
cmake_minimum_required(VERSION 3.24)
project(sorts CXX CUDA)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB kernels *.cu)
python_add_library(sorts MODULE WITH_SOABI module.cpp ${kernels})
install(TARGETS sorts DESTINATION .)
"""
PYPROJECT = """
build-system = { requires = ["scikit-build-core"], build-backend = "scikit_build_core.build" }
project = { name = "sorts", version = "1" }
"""


def build(source: Path, *arguments: str) -> Cost:
    return measure(
        WHEELGRID, "build", "--json", "--out", "../wheelhouse", *arguments, folder=source
    )


def install_toolchains(source: Path) -> None:
    """A build that compiles nothing, and that leaves every toolchain and requirement in place."""
    command = 'build.command=touch "$WHEELGRID_OUT/done"'
    run(
        WHEELGRID,
        "build",
        "--out",
        "../wheelhouse",
        "--set",
        "build.outputs=done",
        "--set",
        command,
        "--set",
        "build.requires=" + json.dumps(requirements_of(source)),
        folder=source,
    )


def requirements_of(source: Path) -> list[str]:
    text = (source / "pyproject.toml").read_text()
    return list(tomllib.loads(text)["build-system"]["requires"])


def new_cache() -> list[str]:
    """The sandbox ignores these, but they give the toolchain a compiler cache of its own."""
    return ["--set", f"build.container-args=--label={uuid.uuid4().hex}"]


def times_compiled(source: Path, cost: Cost, file: str) -> int:
    cells = json.loads(cost.output)["cells"]
    logs = [run(WHEELGRID, "logs", cell["name"], folder=source) for cell in cells]
    return sum(file in log.rsplit(" compiled:", 1)[1].splitlines()[0].split() for log in logs)


def cmake_project(work: Path) -> None:
    source = work / "source"
    source.mkdir()
    for number, key in enumerate(["int", "unsigned", "float", "double", "long", "short"]):
        (source / f"sort{number}.cu").write_text(KERNEL.format(number=number, key=key))
    pythons = ["3.10", "3.11", "3.12", "3.13", "3.14"]
    matrix = f"matrix.python = {pythons}\nbuild = {{ accel = 'cu126', gpu-archs = ['8.0', '9.0'] }}"
    files = {"module.cpp": MODULE, "CMakeLists.txt": CMAKE, "pyproject.toml": PYPROJECT}
    for name, text in {**files, "wheelgrid.toml": matrix}.items():
        (source / name).write_text(text)
    install_toolchains(source)
    peer = Cibuildwheel(work, pythons, "12.6")
    variables = {"CUDAARCHS": "80-real;90-real", "SKBUILD_BUILD_DIR": "/tmp/build"}

    one = build(source, "3.12", *new_cache())
    cache = new_cache()
    five = build(source, *cache)
    say(
        f"one Python: {one.seconds:.1f} s; five take {five.seconds / one.seconds:.2f} times as long"
    )
    peer.compare("five Pythons", five, source, variables)
    again = measure(WHEELGRID, "build", "--out", "../wheelhouse", *cache, folder=source, runs=5)
    compare("unchanged", again, "with a warm ccache", peer.build(source, variables, "ccache"))
    compare("five Pythons", five, "stock", peer.build(source, variables))
    with open(source / "sort0.cu", "a") as kernel:
        kernel.write("int edited() { return 1; }\n")
    edited = build(source, *cache)
    counts = [times_compiled(source, edited, f"sort{number}.cu") for number in range(6)]
    say(f"first kernel edited: {edited.seconds:.1f} s; compiles of each kernel: {counts}")


def torch_extension(work: Path) -> None:
    source = work / "source"
    shutil.copytree(ROOT / "matrices/demo-torch", source)
    pyproject = source / "pyproject.toml"
    pyproject.write_text(pyproject.read_text().replace('"torch"', '"torch==2.6.0"'))
    pythons = ["3.10", "3.11", "3.12"]
    (source / "wheelgrid.toml").write_text(
        f"matrix.python = {pythons}\nbuild = {{ accel = 'cu124', gpu-archs = ['8.0', '9.0'] }}"
    )
    install_toolchains(source)
    peer = Cibuildwheel(work, pythons, "12.4")
    ours = build(source, *new_cache())
    say(f"compiles of kernels.cu: {times_compiled(source, ours, 'kernels.cu')}")
    variables = {"TORCH_CUDA_ARCH_LIST": "8.0;9.0", "FORCE_CUDA": "1"}
    peer.compare("three Pythons", ours, source, variables)


def cross_compile(work: Path) -> None:
    source = unpack_sdist(work, "kiwisolver", "1.4.8")
    matrix = (
        "matrix = { arch = 'aarch64', compiler = 'gcc-14', python = '3.13' }\nbuild.ccache = false"
    )
    (source / "wheelgrid.toml").write_text(matrix)
    install_toolchains(source)
    ours = build(source)

    arm = work / "arm"
    packages = "--include=g++-14,python3-dev,base-files,dash"
    run("mmdebstrap", "--variant=extract", "--arch=arm64", packages, "trixie", arm)
    run(PEERS / "pip", "install", "--target", arm / "site", *requirements_of(source))
    shutil.copytree(source, arm / "source")
    variables = {
        "PYTHONPATH": "/site",
        **dict.fromkeys(["CC", "CXX"], "g++-14"),
        **dict.fromkeys(["LDSHARED", "LDCXXSHARED"], "g++-14 -shared"),
    }

    # qemu runs every aarch64 program, through a binfmt_misc that only this namespace sees.
    emulate = """mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register && exec "$@" """
    backend = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    command = ["unshare", "-Urm", "sh", "-c", emulate, "sh", "bwrap", "--bind", str(arm), "/"]
    command += ["--dev", "/dev", "--chdir", "/source", "/usr/bin/python3", "-c", backend]

    compare("cross-compiled", ours, "emulated", measure(*command, folder=source, env=variables))
