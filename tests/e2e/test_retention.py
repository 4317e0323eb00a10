"""Expiry, and the collection of what nothing needs."""

import time
from pathlib import Path


def build_anew(project, *arguments):
    project.write("change", str(time.time_ns()))
    project.commit()
    report = project.build("a", *arguments)
    return report["cells"][0]["artifacts"][0]


def test_expired_files_go_and_their_rows_stay(release):
    brief = ["--set", "run.retention=1s"]
    expiring = build_anew(release, *brief)
    snapshot = Path(release.json("artifacts", "show", expiring["sha256"])["build"]["snapshot"])
    pinned = build_anew(release, "--set", "run.retention=4s")
    release.run("artifacts", "pin", pinned["sha256"])
    published = build_anew(release, "--set", "run.retention=4s")
    release.run("publish", "--to", release.site, "--allow-partial")
    kept = build_anew(release)
    time.sleep(4)

    planned = release.json("artifacts", "gc", "--dry-run")
    assert Path(expiring["path"]).exists()
    done = release.json("artifacts", "gc")
    assert done["store"] == planned["store"]
    assert [artifact["sha256"] for artifact in done["artifacts"]] == [expiring["sha256"]]
    assert not Path(expiring["path"]).exists() and not snapshot.exists()
    (row,) = release.json("artifacts", "list", expiring["sha256"])["artifacts"]
    assert row["expired"] and row["path"] is None
    assert (
        "has expired"
        in release.json("artifacts", "get", row["sha256"], code=1)["errors"][0]["message"]
    )
    release.run("rebuild", expiring["run"], code=1)
    assert "snapshot of this run" in release.stderr

    assert release.json("artifacts", "verify")["ok"]
    assert release.build_one("a")["artifacts"][0]["sha256"] == kept["sha256"]
    for artifact in (pinned, published):
        assert release.json("artifacts", "show", artifact["sha256"])["provenance"]
        release.run("rebuild", artifact["run"], "a")


def test_collection_is_safe_beside_a_running_build(quick):
    quick.cache = quick.top / "cache"
    quick.options += [option.replace("build.", "part.lib.build.") for option in quick.options]
    quick.matrix("""
        build.needs = "lib"
        part.lib.build = { command = 'echo > "$WHEELGRID_OUT/lib"', outputs = "lib" }
    """)
    quick.build()
    time.sleep(2)
    process = quick.start("build", "--set", "build.before=echo waiting; sleep 3")
    quick.wait_for_log("default", "waiting")
    collections = []
    while process.poll() is None:
        collections.append(
            quick.json("artifacts", "gc", "--older-than", "1s", "--cache-size", "1B")
        )
        if not collections[-1]["cache"]["busy"]:
            break
    process.communicate()
    assert (
        process.returncode == 0 and collections[0]["artifacts"] and collections[0]["cache"]["busy"]
    )
    assert quick.json("artifacts", "verify")["ok"]
