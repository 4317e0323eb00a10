"""The audit against cuobjdump and auditwheel, on wheels from PyPI."""

import json
import re
import subprocess
import sys
import zipfile

import pytest

from support import CACHE, output

# Each with the checks that it truly fails.
WHEELS = {
    "bitsandbytes==0.45.5": {"manylinux"},
    "cupy-cuda12x==13.3.0": set(),
    "fbgemm-gpu==1.1.0": {"manylinux"},
    "nvidia-cublas-cu12==12.4.5.8": set(),
    "nvidia-curand==10.4.0.35": set(),
    "nvidia-curand-cu12==10.3.5.147": set(),
    "nvidia-nccl-cu12==2.21.5": set(),
    "torchvision==0.21.0": {"manylinux"},
    "xformers==0.0.29.post3": set(),
}


def download(requirement):
    folder = CACHE / "published" / requirement
    options = ["--no-deps", "--only-binary=:all:", "--python-version=3.11", "--dest", folder]
    output(sys.executable, "-m", "pip", "download", *options, requirement)
    (wheel,) = folder.glob("*.whl")
    return wheel


def listed_by_cuobjdump(cuobjdump, file):
    def listed(option):
        text = subprocess.run([cuobjdump, option, file], capture_output=True, text=True).stdout
        # It gives five of cuBLAS's cubins names such as sm_61a, but such forms begin with sm_90.
        text = re.sub(r"(\.sm_[5-8]\d)a\.", r"\1.", text)
        return set(re.findall(r"\.sm_(\d+[af]?)\.(?:cubin|ptx)$", text, re.M))

    return {f"sm_{n}" for n in listed("-lelf")} | {f"compute_{n}" for n in listed("-lptx")}


def has_functions(cuobjdump, file, target):
    kind, number = target.split("_")
    option = "-ltext" if kind == "sm" else "-ptx"
    text = output(cuobjdump, option, "-arch", f"sm_{number}", file)
    return bool(re.search(rf"\.sm_{number}\.elf" if kind == "sm" else r"\.entry|\.func", text))


@pytest.mark.slow
@pytest.mark.parametrize("requirement", WHEELS)
def test_the_audit_agrees_with_the_makers_tools(project, conda_prefix, peers, requirement):
    wheel = download(requirement)
    (report,) = project.json("audit", wheel, code=1 if WHEELS[requirement] else 0)["wheels"]
    assert {problem["check"] for problem in report["problems"]} == WHEELS[requirement]

    # cuobjdump 13 stops short in some libraries that CUDA 12.0 built.
    cuobjdump = conda_prefix("cuda-cuobjdump=12.9") / "bin/cuobjdump"
    file = project.top / "library"
    for library in report["libraries"]:
        file.write_bytes(zipfile.ZipFile(wheel).read(library["path"]))
        ours, theirs = set(library["gpu_targets"]), listed_by_cuobjdump(cuobjdump, file)
        assert ours <= theirs, library["path"]
        for target in theirs - ours:  # cuobjdump also lists empty stubs.
            assert not has_functions(cuobjdump, file, target), (library["path"], target)

    # auditwheel would add the symbols of any CUDA libraries that this machine has.
    hidden = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/usr/local"]
    verdict = json.loads(output(*hidden, peers / "auditwheel", "show", "--json", wheel))["sym_tag"]
    if requirement.startswith("torchvision"):
        # It also counts ZLIB_1.2.9, which this wheel takes from a libz of its own.
        assert (report["manylinux"], verdict) == ("2_17", "manylinux_2_27_x86_64")
    else:
        assert verdict == f"manylinux_{report['manylinux']}_x86_64"
