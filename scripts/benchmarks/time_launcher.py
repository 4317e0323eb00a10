"""Runs inside a build, and times one compile through the launcher and through ccache alone."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

CACHE = Path("/wheelgrid/cache")


def milliseconds(command: list[str], env: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    ccache = (CACHE / "settings").read_text().splitlines()[0]
    Path("include").mkdir()
    Path("include/answer.h").write_text("#include <stdio.h>\n#define ANSWER 42\n")
    Path("answer.c").write_text('#include "answer.h"\nint answer(void) { return ANSWER; }\n')
    time.sleep(2)  # ccache stores nothing whose headers are this fresh.
    compile_it = ["-O2", "-Iinclude", "-MD", "-MF", "answer.d", "-c", "answer.c", "-o", "answer.o"]
    commands = {
        "launcher": ["cc", *compile_it],
        "ccache": [ccache, str(CACHE / "real/cc"), *compile_it],
    }
    env = {**os.environ, "CCACHE_DIR": "/tmp/ccache", "CCACHE_DEPEND": "1"}
    # In turns, so that both meet the same machine.
    rounds = [{name: milliseconds(c, env) for name, c in commands.items()} for _ in range(300)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in commands}
    (Path(os.environ["WHEELGRID_OUT"]) / "times.json").write_text(json.dumps(medians))


if __name__ == "__main__":
    main()
