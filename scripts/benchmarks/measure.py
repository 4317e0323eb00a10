"""Runs commands, times them, and prints comparisons."""

import html
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from pip._internal.models.index import PyPI

ROOT = Path(__file__).resolve().parents[2]
WHEELGRID = Path(os.environ.get("WHEELGRID_BINARY") or ROOT / "build/wheelgrid")
PEERS = ROOT / "build/tools/peers/bin"
CACHE = Path(os.environ.get("WHEELGRID_CACHE") or ROOT / "build/test-cache")


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mebibytes: int
    output: str


def run(*command: str | Path, folder: Path = ROOT, env: dict[str, str] | None = None) -> str:
    result = subprocess.run(
        command, cwd=folder, env={**os.environ, **(env or {})}, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{(result.stdout + result.stderr)[-4000:]}")
    return result.stdout


def measure(
    *command: str | Path, folder: Path = ROOT, runs: int = 1, env: dict[str, str] | None = None
) -> Cost:
    """The quickest of `runs`."""
    costs = []
    for _ in range(runs):
        with tempfile.NamedTemporaryFile("r") as peak:
            start = time.monotonic()
            output = run("time", "-f", "%M", "-o", peak.name, *command, folder=folder, env=env)
            costs.append(Cost(time.monotonic() - start, int(peak.read()) // 1024, output))
    return min(costs)


def say(text: str) -> None:
    print("  " + text, flush=True)


def compare(ours: str, our_cost: Cost, peer: str, peer_cost: Cost) -> None:
    ratio = peer_cost.seconds / our_cost.seconds
    say(
        f"{ours}: {our_cost.seconds:.2f} s; {peer}: {peer_cost.seconds:.2f} s; "
        f"{ratio:.2f} times as fast"
    )


def conda_prefix(folder: Path, *arguments: str) -> Path:
    run(
        "bash",
        "-c",
        '. "$0"; conda_prefix "$@"',
        ROOT / "scripts/lib/common.sh",
        folder,
        *arguments,
    )
    return folder


def unpack_sdist(work: Path, name: str, version: str) -> Path:
    """Not `pip download`, which runs setup.py, and so would need torch here."""
    stem = f"{name.replace('-', '_')}-{version}"
    page = f"{os.environ.get('PIP_INDEX_URL', PyPI.simple_url).rstrip('/')}/{name}/"
    links = re.findall(r'href="([^"#]+)', urllib.request.urlopen(page).read().decode())
    link = next(link for link in links if link.endswith(f"/{stem}.tar.gz"))
    download = urllib.request.urlopen(urllib.parse.urljoin(page, html.unescape(link)))
    with tarfile.open(fileobj=download, mode="r|gz") as sdist:
        sdist.extractall(work)
    return work / stem
