"""Audits the wheels of wheels.txt from PyPI, and compares each verdict with a real import.

The import runs for the wheels that fit this machine, with their dependencies and with no network.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("WHEELGRID_BINARY") or ROOT / "build/wheelgrid")
FOLDER = ROOT / "build/published"
UV = ROOT / "build/tools/published/bin/uv"
GLIBCS = ["manylinux1", "manylinux2010", "manylinux2014"] + [
    f"manylinux_2_{n}" for n in range(5, 37)
]
PLATFORMS = {
    "x86": [f"{name}_x86_64" for name in GLIBCS],
    "arm": [f"{name}_aarch64" for name in GLIBCS],
    "musl": ["musllinux_1_1_x86_64", "musllinux_1_2_x86_64"],
}
# What the loader says, and not the package. CUDA's own libraries are for the machine to have.
LOADER_ERROR = re.compile(
    r"undefined symbol.*|\blib(?!cu|nv|nccl)\S+: cannot open shared object"
    r"|version `.*not found|ELF load"
)
IMPORT_ALL = """
import importlib, os, sys
for name in sys.argv[1:]:
    if os.fork() == 0:
        try:
            importlib.import_module(name)
            print("loaded", name, flush=True)
        except BaseException as error:
            print("refused", name, " ".join(str(error).split()), flush=True)
        os._exit(0)
    os.wait()
"""


def download(platform, requirement):
    folder = FOLDER / platform / requirement
    if not list(folder.glob("*.whl")):
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.11"]
        options += [f"--platform={name}" for name in PLATFORMS[platform]]
        subprocess.run(
            [UV.with_name("pip"), "download", *options, "-d", folder, requirement], check=True
        )
    (wheel,) = folder.glob("*.whl")
    return wheel


def modules_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        for path in archive.namelist():
            name = re.fullmatch(r"([\w/]+?)(/__init__)?(\.cpython-311-[\w-]+|\.abi3)?\.so", path)
            if name and f"PyInit_{name[1].split('/')[-1]}\0".encode() in archive.read(path):
                yield name[1].replace("/", ".")


def loader_errors(wheel, more):
    """None if no module of it was reached."""
    modules = list(modules_in(wheel))
    if not modules:
        return None
    with tempfile.TemporaryDirectory(dir=FOLDER) as venv:
        uv = [UV, "--quiet", "--no-python-downloads", f"--cache-dir={FOLDER}/uv"]
        subprocess.run([*uv, "venv", "--python=3.11", venv], check=True)
        subprocess.run([*uv, "pip", "install", f"--python={venv}", wheel, *more], check=True)
        sandbox = [
            "bwrap",
            "--ro-bind",
            "/",
            "/",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
            "--unshare-net",
        ]
        # The package first, once, since it may load what its modules need.
        package = f"try: import {modules[0].split('.')[0]}\nexcept BaseException: pass\n"
        command = [*sandbox, f"{venv}/bin/python", "-I", "-c", package + IMPORT_ALL, *modules]
        said = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    errors = [
        line
        for line in said.splitlines()
        if line.startswith("refused") and LOADER_ERROR.search(line)
    ]
    return errors if errors or "loaded " in said else None


def examine(line):
    words, _, expected = (part.split() for part in line.partition("!"))
    wheel = download(*words[:2])
    answer = subprocess.run([BINARY, "audit", "--json", wheel], stdout=subprocess.PIPE).stdout
    (report,) = json.loads(answer)["wheels"]
    return report, expected, loader_errors(wheel, words[2:]) if words[0] == "x86" else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the lines that have one of these")
    words = parser.parse_args().words or [""]
    if "WHEELGRID_BINARY" not in os.environ:
        subprocess.run([ROOT / "scripts/setup"], check=True)
    script = '. "$0"; python_tools published uv'
    subprocess.run(["bash", "-c", script, ROOT / "scripts/lib/common.sh"], check=True)
    lines = Path(__file__).with_name("wheels.txt").read_text().splitlines()
    lines = [
        line for line in lines if not line.startswith("#") and any(word in line for word in words)
    ]
    counts = collections.Counter()
    with ThreadPoolExecutor(2) as pool:
        for report, expected, errors in pool.map(examine, lines):
            failed, warned = ({f["check"] for f in report[key]} for key in ("problems", "warnings"))
            counts.update(["wheels", "failed" if failed else "warned" if warned else "quiet"])
            counts.update(
                [f"failure: {name}" for name in failed] + [f"warning: {name}" for name in warned]
            )
            counts.update([] if errors is None else ["do not import" if errors else "import"])
            is_missed = errors and not (failed | warned) & {"undefined", "libraries", "search-path"}
            if failed - set(expected) or set(expected) - failed - warned or is_missed:
                counts["wrong"] += 1
                print("WRONG:", end=" ")
            print(report["file"], flush=True)
            for finding in report["problems"][:3] + report["warnings"][:3]:
                print(f"  {finding['check']}: {finding['message'][:200]}")
            for error in (errors or [])[:2]:
                print(" ", error[:300])
    print(*(f"{count:4} {name}" for name, count in sorted(counts.items())), sep="\n")
    sys.exit(counts["wrong"] > 0)


if __name__ == "__main__":
    main()
