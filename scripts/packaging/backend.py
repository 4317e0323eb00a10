"""The build backend of wheelgrid's own wheel. It needs the network, but no root and no compiler.

The setting `stand-ins` names a folder of prefixes, for packages that a mirror of conda-forge lacks.
"""

from __future__ import annotations

import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import prefixes
import tree

ROOT = Path(__file__).resolve().parents[2]
(VERSION,) = re.findall(r"project\(wheelgrid VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
STEM = f"wheelgrid-{VERSION}"
SOURCES = [
    "CMakeLists.txt",
    "README.md",
    "cmake",
    "docs",
    "pyproject.toml",
    "scripts/packaging",
    "src",
]
# A job of wheelgrid's has a compiler for manylinux_2_28 already.
IS_JOB = "WHEELGRID_PROJECT" in os.environ
METADATA = f"""Metadata-Version: 2.1
Name: wheelgrid
Version: {VERSION}
Summary: Builds a matrix of GPU wheels in containers, and registers them by sha256
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text()}"""


def real_machine() -> str:
    """In a cross build Python is emulated, and the shell is not."""
    with open("/bin/sh", "rb") as shell:
        return "aarch64" if shell.read(19)[18] == 183 else "x86_64"


def compile_binary(work: Path, target: str) -> Path:
    tools, libraries = work / "tools", work / "libraries"
    prefixes.install(
        tools, prefixes.TOOLS + ([] if IS_JOB else prefixes.compilers(target)), real_machine()
    )
    prefixes.install(work / "headers", prefixes.HEADERS, "x86_64", alone=True)
    compiler = os.environ["CXX"] if IS_JOB else tools / f"bin/{target}-conda-linux-gnu-g++"
    env = {
        **os.environ,
        "PATH": f"{os.environ['PATH']}:{tools}/bin"
        if IS_JOB
        else f"{tools}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_LIBDIR": f"{libraries}/lib/pkgconfig",
    }
    settings = {
        "WHEELGRID_TESTS": "OFF",
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_CXX_FLAGS": f"-ffile-prefix-map={work}=. -ffile-prefix-map={ROOT}=.",
        "CMAKE_EXE_LINKER_FLAGS": f"-s -L{libraries}/lib -Wl,-rpath-link,{libraries}/lib",
        "CMAKE_PREFIX_PATH": f"{libraries};{work}/headers",
        "CMAKE_IGNORE_PREFIX_PATH": f"/;/usr;/usr/local;{tools}",
        "CMAKE_SKIP_RPATH": "ON",
        "PKG_CONFIG_EXECUTABLE": tools / "bin/pkg-config",
    }
    cmake, build = tools / "bin/cmake", work / "build"
    options = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run([cmake, "-S", ROOT, "-B", build, "-G", "Ninja", *options], env=env, check=True)
    subprocess.run([cmake, "--build", build, "--target", "wheelgrid"], env=env, check=True)
    return build / "wheelgrid"


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    target = platform.machine()
    if sys.platform != "linux" or target not in prefixes.PLATFORMS:
        sys.exit("wheelgrid runs on Linux, for x86_64 and aarch64")
    tag = f"py3-none-manylinux_2_28_{target}"
    stand_ins = (config_settings or {}).get("stand-ins")
    with tempfile.TemporaryDirectory() as scratch:
        # A job has a folder of its own, whose fixed path lets the compiler cache work.
        work = Path(os.environ["HOME"], "own") if IS_JOB else Path(scratch)
        prefixes.install_libraries(
            work / "libraries", target, Path(stand_ins) if stand_ins else None
        )
        binary = compile_binary(work, target)

        data, info = work / f"wheel/{STEM}.data", work / f"wheel/{STEM}.dist-info"
        page_size = "65536" if target == "aarch64" else "4096"
        patchelf = [f"{work}/tools/bin/patchelf", "--page-size", page_size]
        cache = (binary.parent / "CMakeCache.txt").read_text()
        (strip,) = re.findall(r"(?m)^CMAKE_STRIP:FILEPATH=(.*)", cache)
        taken = tree.bundle(data / "data", binary, work / "libraries", patchelf, strip)
        (data / "data/bin").rename(data / "scripts")
        tree.copy_licences(data / "data/share/doc/wheelgrid/licenses", work, taken)
        shutil.copytree(ROOT / "docs", data / "data/share/doc/wheelgrid/docs")
        info.mkdir()
        (info / "METADATA").write_text(METADATA)
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
        pack = [sys.executable, "-m", "wheel", "pack", str(info.parent), "-d", wheel_directory]
        subprocess.run(pack, check=True)
    return f"{STEM}-{tag}.whl"


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as sdist:
        for name in SOURCES:
            sdist.add(ROOT / name, f"{STEM}/{name}")
        entry = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(METADATA.encode())
        sdist.addfile(entry, io.BytesIO(METADATA.encode()))
    return f"{STEM}.tar.gz"
