"""Looks into built wheels with tools that are not wheelgrid's."""

import os
import re
import zipfile
from pathlib import Path

from support import output

MANYLINUX_2_28 = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}

USE_DEMO = """
import sys, wheelgrid_demo as demo
assert demo.saxpy(2, [1, 2, 3], [10, 20, 30]) == [12, 24, 36]
with open("numbers", "w") as file: file.write("1 2 3.5")
assert demo.sum_file("numbers") == 6.5
with open("empty", "w"): assert demo.sum_file("empty") == 0
try: demo.sum_file("absent")
except OSError: print(demo.build_info())
"""


def unpack(cell, parent):
    folder = Path(parent, "unpacked", cell["name"])
    with zipfile.ZipFile(cell["artifacts"][0]["path"]) as wheel:
        wheel.extractall(folder)
    return folder


def library_in(folder):
    (library,) = folder.rglob("*.so")
    return library


def use_demo(folder, *python, **env):
    """Checks the demo's answers, and returns what it says it was built with."""
    return output(*python, "-c", USE_DEMO, cwd=folder, env={**os.environ, **env}).strip()


def assert_fit_for_manylinux(library):
    text = output("readelf", "--dynamic", "--version-info", "--wide", library)
    assert all(path.startswith("$ORIGIN/") for path in re.findall(r"R\w*PATH.*\[(.*)\]", text))
    needed = re.findall(r"Name: ([A-Z]+)_([0-9.]+)", text)
    assert any(family == "GLIBCXX" for family, _ in needed), "it must use the system's libstdc++"
    for family, version in needed:
        assert tuple(map(int, version.split("."))) <= MANYLINUX_2_28[family], (family, version)


def cuda_targets(library, conda_prefix):
    cuobjdump = conda_prefix("cuda-cuobjdump") / "bin/cuobjdump"
    cubins = re.findall(r"sm_\d+a?", output(cuobjdump, "--list-elf", library))
    ptx = re.findall(r"sm_(\d+)", output(cuobjdump, "--list-ptx", library))
    return set(cubins) | {f"compute_{number}" for number in ptx}


def hip_targets(library, conda_prefix):
    bundle = library.with_suffix(".bundle")
    output("objcopy", "-O", "binary", "--only-section=.hip_fatbin", library, bundle)
    bundler = conda_prefix("clang-tools=19") / "bin/clang-offload-bundler"
    return set(re.findall(r"gfx\w+", output(bundler, "--list", "--type=o", f"--input={bundle}")))


def arm_python(version, conda_prefix):
    """The command that runs an aarch64 Python under qemu, on glibc 2.28."""
    python = conda_prefix("--platform=linux-aarch64", "--no-pyc", f"python={version}", "libstdcxx")
    sysroot = conda_prefix("sysroot_linux-aarch64=2.28") / "aarch64-conda-linux-gnu/sysroot"
    return ["qemu-aarch64-static", "-L", sysroot, python / "bin/python"]
