"""Runs inside a build, and times cached compiles through the launcher and through ccache."""

import json
import os
import statistics
import subprocess
import sysconfig
import time
from pathlib import Path

TORCH = "/wheelgrid/venv/requirements/torch/include"
SOURCES = {
    "a small file": ("cc", "small.c", "#include <stdio.h>\nint answer(void) { return 42; }\n"),
    "a file with torch/extension.h": (
        "c++",
        "large.cpp",
        "#include <torch/extension.h>\nat::Tensor more(at::Tensor a) { return a + 1; }\n",
    ),
}


def milliseconds(command: list[str], env: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True)
    return (time.perf_counter() - start) * 1000


def time_hits(compiler: str, name: str, text: str) -> dict[str, float]:
    Path(name).write_text(text)
    time.sleep(2)  # ccache stores nothing whose files are this fresh.
    folders = [TORCH, f"{TORCH}/torch/csrc/api/include", sysconfig.get_path("include")]
    flags = ["-O2", *(f"-I{folder}" for folder in folders), "-MD", "-MF", "deps", "-c", name]
    commands = {
        "launcher": [compiler, *flags],
        "ccache": ["ccache", f"/wheelgrid/cache/real/{compiler}", *flags],
    }
    env = {**os.environ, "CCACHE_DIR": f"/tmp/ccache-{name}", "CCACHE_DEPEND": "1"}
    # In turns, so that both meet the same machine.
    rounds = [{way: milliseconds(c, env) for way, c in commands.items()} for _ in range(101)]
    counters = subprocess.check_output(["ccache", "--print-stats"], env=env, text=True)
    if "direct_cache_hit\t100\n" not in counters:
        raise SystemExit("ccache did not answer from its cache")
    return {way: statistics.median(times[way] for times in rounds) for way in commands}


def main() -> None:
    medians = {work: time_hits(*source) for work, source in SOURCES.items()}
    (Path(os.environ["WHEELGRID_OUT"]) / "times.json").write_text(json.dumps(medians))


if __name__ == "__main__":
    main()
