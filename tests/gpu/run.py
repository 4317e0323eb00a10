"""Runs the demos' kernels on this machine's card, and compares their numbers with the CPU's.

For a machine with no network, --make FOLDER builds on another, which needs no card. Copy the
folder and this checkout, and run --from FOLDER. That takes Python 3.10 to 3.13, with its headers.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MATRIX = ["-f", Path(__file__).with_name("matrix.toml")]
OFFLINE = [*MATRIX, "--profile", "offline"]
BINARY = Path(os.environ.get("WHEELGRID_BINARY") or ROOT / "build/wheelgrid")


def toolkits_of_the_card():
    smi = shutil.which("nvidia-smi")
    if smi and "GPU" in subprocess.run([smi, "-L"], capture_output=True, text=True).stdout:
        return "cu*"
    return "rocm*" if Path("/dev/kfd").exists() else None


def wheelgrid(binary, *arguments, **env):
    command = [binary, *arguments, "--json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, env={**os.environ, **env})
    document = json.loads(result.stdout)
    if document.get("errors"):
        sys.exit("error: " + document["errors"][0]["message"])
    return document


def set_up():
    if "WHEELGRID_BINARY" not in os.environ:
        subprocess.run([ROOT / "scripts/setup"], check=True)


def is_as_expected(cell):
    if cell["axes"]["demo"] == "wrong-card":
        return cell["test_status"] == "no-runner" and "does not run on" in cell["message"]
    return cell["test_status"] == "passed" or "needs driver" in cell["message"]


def judge(cells):
    for cell in cells:
        verdict = "ok" if is_as_expected(cell) else "FAILED"
        print(f"{verdict:7} {cell['name']}: {cell['test_status']}, {cell['message']}")
    has_run = any(cell["test_status"] == "passed" for cell in cells)
    return 0 if has_run and all(map(is_as_expected, cells)) else 1


def build_and_test(toolkits, scratch):
    set_up()
    options = ["--only", f"accel={toolkits}", "--out", scratch / "wheels"]
    store = str(scratch / "store")
    return judge(wheelgrid(BINARY, "build", *MATRIX, *options, WHEELGRID_STORE=store)["cells"])


def make(folder, only):
    set_up()
    folder.mkdir()
    options = ["--no-test", "--out", folder / "wheels", *only]
    report = wheelgrid(BINARY, "build", *OFFLINE, *options, WHEELGRID_STORE=str(folder / "store"))
    if report["status"] not in ("built", "cached"):
        return 1
    shutil.copy(BINARY, folder / "wheelgrid")
    (folder / "lib").mkdir()
    for name, file in re.findall(
        r"(\S+) => (\S+)", subprocess.check_output(["ldd", BINARY]).decode()
    ):
        if not re.match(r"lib(c|m|dl|rt|pthread)\.so", name):
            shutil.copy(file, folder / "lib" / name)
    script = '. "$0"; python_tools uv uv'
    subprocess.run(["bash", "-c", script, ROOT / "scripts/lib/common.sh"], check=True)
    (folder / "tools/bin").mkdir(parents=True)
    shutil.copy(ROOT / "build/tools/uv/bin/uv", folder / "tools/bin")
    return 0


def path_without_micromamba(scratch):
    """With that at hand, wheelgrid would fetch a uv of its own."""
    folder = scratch / "bin"
    folder.mkdir()
    for place in map(Path, os.get_exec_path()):
        for program in place.glob("*"):
            if program.name != "micromamba" and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program.absolute())
    return str(folder)


def test_what_was_made(folder, scratch):
    shutil.copytree(folder / "store", scratch / "store")
    env = {"WHEELGRID_STORE": str(scratch / "store"), "WHEELGRID_CACHE": str(scratch / "cache")}
    env.update(LD_LIBRARY_PATH=str(folder / "lib"), PATH=path_without_micromamba(scratch))
    binary = folder / "wheelgrid"
    if not wheelgrid(binary, "artifacts", "verify", **env)["ok"]:
        sys.exit("error: the store was damaged on its way")
    python = "{}.{}-".format(*sys.version_info)
    # The sandbox has only /usr, and so no Python that lies elsewhere.
    has_sandbox = sys.base_prefix.startswith("/usr") and shutil.which("bwrap")
    has_sandbox = has_sandbox and subprocess.call(["bwrap", "--bind", "/", "/", "true"]) == 0
    options = [
        "--test",
        "--engine",
        "sandbox" if has_sandbox else "host",
        "--out",
        scratch / "wheels",
    ]
    registered = wheelgrid(binary, "artifacts", "list", **env)["artifacts"]
    cells = []
    for name in sorted({file["cell"] for file in registered if file["cell"].startswith(python)}):
        (scratch / name).mkdir()
        for file in registered:
            if file["cell"] == name:
                shutil.copy(file["path"], scratch / name / file["file"])
        files = (scratch / name).iterdir()
        cells += wheelgrid(binary, "artifacts", "add", name, *files, *OFFLINE, *options, **env)[
            "cells"
        ]
    return judge(cells)


def main():
    parser = argparse.ArgumentParser(prog="scripts/test --gpu", description=__doc__)
    parser.add_argument("--make", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--only", action="append", default=[], help="cells for --make, as AXIS=GLOB"
    )
    parser.add_argument("--from", type=Path, metavar="FOLDER", dest="made")
    given = parser.parse_args()
    if given.make:
        return make(given.make.resolve(), [f"--only={choice}" for choice in given.only])
    toolkits = toolkits_of_the_card()
    if not toolkits:
        print("skipped: nvidia-smi lists no card, and there is no /dev/kfd")
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        if given.made:
            return test_what_was_made(given.made.resolve(), Path(scratch))
        return build_and_test(toolkits, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
