"""SIGKILL at any moment, many processes at once, and engines that die."""

import json
import os
import random
import signal
import subprocess
import time

import pytest

from indexes import listed
from support import BASE_IMAGE, digests, output, statuses, wait_until


@pytest.fixture(params=[8, pytest.param(25, marks=pytest.mark.slow)])
def victim(request, release):
    release.kills = request.param
    return release


def kill_at_random_moments(project, command, prepare, check, seed):
    """Each kill comes within the time that the command takes when left alone."""
    moments = random.Random(seed)
    prepare(0)
    start = time.monotonic()
    project.run(*command)
    seconds = time.monotonic() - start
    kills = 0
    for number in range(1, 200):
        prepare(number)
        process = project.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(moments.random() * seconds)
        process.kill()
        kills += process.wait() == -signal.SIGKILL
        assert project.json("artifacts", "verify")["ok"]
        check()
        if kills == project.kills:
            return
    pytest.fail("it ended too quickly to be killed")


def test_build_can_be_killed_at_any_moment(victim):
    def check():
        report = victim.build()
        assert set(statuses(report).values()) <= {"built", "cached"}
        output("sha256sum", "--check", "SHA256SUMS", cwd=victim.folder / "wheelhouse")
        assert victim.leftovers() == []

    victim.cache = victim.top / "cache"
    kill_at_random_moments(victim, ["build"], lambda n: victim.write("edit", str(n)), check, 1)
    assert "running" not in {run["status"] for run in victim.json("runs")["runs"]}


def test_import_can_be_killed_at_any_moment(victim):
    built = victim.build()
    command = ["artifacts", "import", victim.top / "run.tar.zst"]
    victim.run("artifacts", "export", "--to", command[-1])

    def prepare(number):
        victim.env["WHEELGRID_STORE"] = str(victim.top / f"store-{number}")

    def check():
        assert len(victim.json("artifacts", "list")["artifacts"]) in (0, 2)
        victim.run(*command)
        assert digests(victim.json("report")) == digests(built)

    kill_at_random_moments(victim, command, prepare, check, 2)


def test_gc_can_be_killed_at_any_moment(victim):
    victim.cache = victim.top / "cache"
    kept = victim.build_one("a")["artifacts"][0]
    victim.run("artifacts", "pin", kept["sha256"])
    command = ["artifacts", "gc", "--max-size", "1B"]

    def check():
        victim.run(*command)
        alive = [file for file in victim.json("artifacts", "list")["artifacts"] if file["path"]]
        assert [file["sha256"] for file in alive] == [kept["sha256"]] and os.path.exists(
            kept["path"]
        )

    kill_at_random_moments(victim, command, lambda _: victim.build("b"), check, 3)


def test_publish_can_be_killed_at_any_moment(victim):
    command = ["publish", "--to", victim.site]
    days = []

    def prepare(number):
        days.append(victim.build("--date", f"{2030 + number}-01-01"))

    def check():
        folders = [victim.site / f"nightly/{variant}/tiny" for variant in "ab"]
        assert all(len(listed(folder)) >= len(days) - 1 for folder in folders)
        victim.run(*command)
        assert all(len(listed(folder)) == len(days) for folder in folders)

    kill_at_random_moments(victim, command, prepare, check, 4)


def test_eight_processes_share_one_new_store(release):
    release.cache = release.top / "cache"
    commands = [["build", "--json", "--out", release.top / f"out-{n}"] for n in range(6)]
    commands += [["artifacts", "gc", "--json"]] * 2
    processes = [release.start(*command) for command in commands]
    said = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, said
    reports = [json.loads(stdout) for stdout, _ in said[:6]]
    assert all(digests(report) == digests(reports[0]) for report in reports)
    assert sum(list(statuses(report).values()).count("built") for report in reports) == 2
    assert release.json("artifacts", "verify")["ok"]


def test_the_next_run_removes_its_own_orphans_and_no_other_container(project, podman):
    def containers(*filters):
        return set(output("podman", "ps", "--all", "--quiet", *filters).split())

    project.matrix(
        f"build = {{ image = '{BASE_IMAGE}', ccache = false, before = 'echo at work; sleep 999' }}"
    )
    other = project.on_another_machine()
    living = other.start("build", "--engine", "podman")
    other.wait_for_log("default", "at work")
    stranger = output("podman", "create", BASE_IMAGE, "true")[:12]
    spared = containers()
    try:
        doomed = project.start("build", "--engine", "podman")
        project.wait_for_log("default", "at work")
        (orphan,) = containers() - spared
        # Left to itself, it would notice its master's death and end.
        output("podman", "kill", "--signal=STOP", orphan)
        doomed.kill()
        doomed.communicate()
        assert orphan in containers()
        project.build("--engine", "podman", "--set", "build.before=true")
        assert containers() == spared and living.poll() is None
    finally:
        living.terminate()
        living.communicate()
        output("podman", "rm", stranger)


def test_a_daemon_that_dies_is_named_and_finished_cells_stay(project, docker):
    project.matrix(f"""
        matrix.n = ["done", "hit"]
        build = {{ image = "{BASE_IMAGE}", ccache = false, env.N = "${{{{ n }}}}" }}
        override = [{{ when.n = "hit", build.before = "echo at work; sleep 5" }}]
    """)
    process = project.start("build", "--engine", "docker", "-j", "1", "--json")
    project.wait_for_log("hit", "at work")
    with docker.daemon.killed():
        done, hit = json.loads(process.communicate()[0])["cells"]
    assert (done["status"], hit["status"], hit["reason"]) == ("built", "failed", "toolchain")
    assert "docker does not answer" in hit["message"] and "start its daemon" in hit["hint"]
    assert statuses(project.build("--engine", "docker")) == {"done": "cached", "hit": "built"}
    wait_until(lambda: output("docker", "ps", "--quiet") == "", 20)
