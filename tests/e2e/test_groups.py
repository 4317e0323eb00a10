"""Runs that end early: superseded, cancelled, or at their first failure."""

import json
import random

import pytest

from support import processes_with, statuses, wait_until


@pytest.fixture
def stuck(conda):
    """A run in which one cell is done, one is in its test, one builds and one waits for it."""
    conda.sleeper = f"sleep {random.randrange(10**8, 10**9)}"
    conda.env["NAP"] = conda.sleeper
    conda.matrix("""
        matrix.n = ["done", "testing", "building", "waiting"]
        run.group = "${{ env.NAP | default('') }}"
        build = { env.N = "${{ n }}", ccache = false }
        test.command = "true"
        release = { channel = "test", index = "${{ n }}" }
        override = [
          { when.n = "testing", test.command = "echo in its test; ${{ env.NAP }}" },
          { when.n = "building", build.before = "echo in its build; ${{ env.NAP }}" },
        ]
    """)
    conda.build("done")
    conda.process = conda.start("build", "--json", "-j", "1")
    conda.wait_for_log("testing", "in its test")
    conda.wait_for_log("building", "in its build")
    yield conda
    conda.process.kill()


def assert_ended_cleanly(stuck, status, code):
    stdout, stderr = stuck.process.communicate()
    report = json.loads(stdout)
    assert (report["status"], stuck.process.returncode) == (status, code)
    assert list(statuses(report).values()) == ["cached", status, status, status]
    assert report["cells"][1]["build_status"] == "built" and report["cells"][1]["artifacts"]
    assert stderr.count(f"was {status}") == 1
    assert not any(word in stderr for word in ("error", "failed", "retry", "warning"))
    stuck.run("publish", report["run"], "--to", stuck.top / "site", code=1)
    assert f"building: {status}" in stuck.stderr and not (stuck.top / "site").exists()
    wait_until(lambda: not processes_with(stuck.sleeper), 10)
    return report


def test_a_newer_run_supersedes_in_one_line_and_reuses_what_was_finished(stuck):
    """A newer push gave the Nova workflow 14 errors, and cost bitsandbytes 17 finished builds."""
    stuck.build("done", "--group", "another")
    assert stuck.process.poll() is None
    newer = stuck.build("--set", "test.command=true", "--set", "build.before=")
    assert list(statuses(newer).values()) == ["cached", "cached", "built", "built"]
    assert assert_ended_cleanly(stuck, "superseded", 4)["superseded_by"] == newer["run"]
    assert len(list(stuck.folder.glob("wheelhouse/*/*.whl"))) == 4


def test_cancel_is_like_a_signal(stuck):
    assert "has ended: cancelled" in stuck.run("cancel", "latest")
    report = assert_ended_cleanly(stuck, "cancelled", 143)
    assert "had ended already" in stuck.run("cancel", report["run"])
    stuck.run("cancel", "no-such-run", code=2)


def test_fail_fast_stops_at_the_first_failure_that_is_not_optional(quick):
    quick.matrix("""
        matrix.n = ["optional", "good", "bad", "late"]
        run.fail-fast = true
        build.env.N = "${{ n }}"
        override = [
          { when.n = ["optional", "bad"], build.before = "false" },
          { when.n = "optional", cell.optional = true },
          { when.n = "late", build.before = "sleep 999" },
        ]
    """)
    report = quick.build("-j", "1", code=1)
    assert list(statuses(report).values()) == ["failed", "built", "failed", "cancelled"]
    assert report["status"] == "failed"
