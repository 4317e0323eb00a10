"""Random commands, kills and leaps of the clock, among other people's files."""

import hashlib
import os
import random
import subprocess
import time
from pathlib import Path

import pytest

from indexes import listed
from support import wheel_of

MARK = ".made-by-wheelgrid"
# Some look like wheelgrid's own.
NAMES = ["notes.txt", "0123456789abcdef", "ab" * 32, "tiny-0.1-py3-none-any.whl", "SHA256SUMS"]
NAMES += ["thesis/notes.txt", "fedcba9876543210/order.json", "src/.alive", "publish-abcdef/x"]
CACHE_FOLDERS = "work toolchains requirements sdists ccache digests failed downloads trash uv conda"
STORE_FOLDERS = "blobs/ab holds incoming live mutex receipts rejected slurm"


class Trial:
    def __init__(self, release, seed):
        self.project = release
        self.random = random.Random(seed)
        self.kept = {}
        self.own_folders = set()
        self.day = 0
        release.cache = release.top / "cache"
        release.env["WHEELGRID_SPOOL"] = self.random.choice(["", str(release.top / "spool")])
        release.env["WHEELGRID_REMOTE_CACHE"] = str(release.top / "remote")
        release.options += ["--set", "release.index=all", "--set", "release.keep=1"]
        release.options += ["--set", "run.retention=2d"]
        self.roots = [release.top / name for name in ("cache", "store", "site", "remote", "spool")]
        self.roots.append(release.top / "out")
        release.options += ["--out", str(self.roots[-1])]
        for root, names in zip(
            self.roots, (CACHE_FOLDERS, STORE_FOLDERS, "all/tiny", "v1", "", "a")
        ):
            for name in ["", *names.split()]:
                (root / name).mkdir(parents=True, exist_ok=True)

    def keep(self, *files):
        self.kept.update({file: file.read_bytes() for file in files})

    def plant(self, count):
        """In each folder but those that wheelgrid made, and marked, for itself."""
        for root in self.roots:
            for folder, folders, files in list(os.walk(root)):
                folder = Path(folder)
                if any((parent / MARK).exists() for parent in [folder, *folder.parents]):
                    continue
                if folder in self.own_folders:
                    continue
                for name in self.random.sample(NAMES, count):
                    if name.split("/")[0] not in folders + files:
                        self.write(folder / name)

    def write(self, file):
        if not file.parent.exists():
            file.parent.mkdir()
            self.own_folders.add(file.parent)
        file.write_bytes(self.random.randbytes(20))
        for path in (file, file.parent):
            os.utime(path, (time.time() - 999 * 86400,) * 2)
        self.keep(file)

    def command(self):
        project, choose = self.project, self.random.choice
        self.day += 1
        date = ["--date", f"2026-{self.day // 28 + 1:02}-{self.day % 28 + 1:02}"]
        to = ["--to", project.site]
        limits = [[], ["--max-size", "1B"], ["--older-than", "1s", "--trust-clock"]]
        return choose(
            [
                ["build", *date, *choose([[], ["--force"], ["--set", "build.before=false"]])],
                ["build", *date],
                ["publish", *to],
                ["publish", *to],
                ["artifacts", "gc", *choose(limits), *choose([[], ["--cache-size", "1B"]])],
                ["yank", choose(["0.9", "0.9+a"]), *to, *choose([[], ["--undo"]])],
                ["doctor", *project.options[:6]],
            ]
        )

    def step(self):
        project = self.project
        project.set_clock(days=self.random.choice([0, 0, 0, 3, 40, 400, -400]))
        command = self.command()
        process = project.start(*command, stdout=subprocess.DEVNULL)
        if self.random.random() < 0.3:
            time.sleep(self.random.random() * (0.4 if command[0] == "build" else 0.03))
            process.kill()
        said = process.communicate()[1]
        may_fail = command[0] == "publish" or "build.before=false" in command
        assert process.returncode in (0, -9, *[1] * may_fail), f"{command}: {said}"
        changed = [f for f, data in self.kept.items() if not f.is_file() or f.read_bytes() != data]
        assert changed == [], f"{command}: {said}"


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 23))]
)
def test_nothing_of_anyone_elses_and_nothing_pinned_or_released_is_lost(release, seed):
    trial = Trial(release, seed)
    trial.plant(3)
    name = "build.env.WHEEL_NAME=tiny-0.9-py3-none-any.whl"
    released = release.build("--set", "release.channel=release", "--set", name)
    release.run("publish", "--to", release.site)
    listing = release.site / "all/tiny"
    trial.keep(*listing.glob("tiny-0.9*"), *(Path(wheel_of(c)["path"]) for c in released["cells"]))
    pinned = wheel_of(release.build_one("a", "--force"))
    release.run("artifacts", "pin", pinned["sha256"])
    trial.keep(Path(pinned["path"]))

    for number in range(60):
        if number % 20 == 10:
            trial.plant(1)
        trial.step()

    release.set_clock(days=0)
    assert release.json("artifacts", "verify")["ok"]
    release.run("artifacts", "get", pinned["sha256"], "--out", release.top / "got")
    got = (release.top / "got" / pinned["file"]).read_bytes()
    assert hashlib.sha256(got).hexdigest() == pinned["sha256"]
    release.build("--date", "2026-12-01")
    release.run("publish", "--to", release.site)
    assert {wheel_of(cell)["file"] for cell in released["cells"]} <= set(listed(listing))
