"""Runs that have no cause to fail or to hang."""

import re
import socket

import pytest
import yaml

from support import wait_until
from tiny_backend import wheel_files, write_zip

UNDER_2_GB = ["prlimit", "--as=2000000000"]


def test_pages_that_processes_share_count_once(quick):
    quick.write(
        "forks.py",
        """
        import os, time
        held = b"x" * (200 << 20)
        for _ in range(7):
            if os.fork() == 0:
                time.sleep(1.5)
                os._exit(0)
        time.sleep(1.5)
    """,
    )
    quick.matrix("build.before = 'python forks.py'")
    assert quick.build_one("--memory", "1GiB")["status"] == "built"
    assert "oom" not in quick.stderr


def test_a_repair_takes_its_turn_in_the_budget(quick):
    quick.matrix("""
        matrix.n = [1, 2]
        build.env.N = "${{ n }}"
        build.repair = '''
          from=$(date +%s%N); sleep 1; echo "repaired $from $(date +%s%N)"
          cp "$WHEELGRID_WHEEL" "$WHEELGRID_OUT"
        '''
    """)
    quick.build("-j1")
    first, second = sorted(
        re.search(r"repaired (\d+) (\d+)", quick.run("logs", cell)).groups() for cell in "12"
    )
    assert first[1] < second[0]


def test_a_remote_that_never_answers_costs_one_wait_that_says_so(release, rclone):
    run = release.build()["run"]
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        release.env.update(RCLONE_CONFIG_MUTE_TYPE="webdav", RCLONE_CONFIG_MUTE_URL=url)
        build = release.start("build", "--force", "--remote-cache", "mute:cache")
        publish = release.start("publish", run, "--to", "mute:index")
        try:
            for process, code in ((build, 0), (publish, 1)):
                said = process.communicate(timeout=100)[1]
                assert process.returncode == code
                assert said.count("waiting up to") == said.count("did not answer") == 1
        finally:
            build.kill()
            publish.kill()


def test_a_matrix_past_its_limit_is_refused_under_a_cap_on_memory(quick):
    script, values = "true;" * 40_000, list(range(100))
    quick.matrix(f"matrix = {{ a = {values}, b = {values} }}\nbuild.before = '{script}'")
    quick.prefix = UNDER_2_GB
    assert "256.0 MiB, the limit" in quick.error("plan", code=2)


@pytest.mark.parametrize(
    ("file", "line"), [("RECORD", b"a,,\n"), ("RECORD", b",,,,"), ("METADATA", b"a:b\n")]
)
def test_a_wheel_past_its_limits_is_refused_under_a_cap_on_memory(quick, file, line):
    name = "tiny-1.0-py3-none-any.whl"
    files = wheel_files(name, {"tiny.py": b""})
    files[f"tiny-1.0.dist-info/{file}"] = line * 15_000_000
    wheel = write_zip(quick.folder / name, files)
    quick.prefix = UNDER_2_GB
    said = quick.run("audit", wheel, code=1)
    assert ("not in RECORD" if line == b",,,," else "the limit") in said


def test_logs_finds_a_running_build_of_any_profile(quick):
    quick.matrix("profile.nightly.build.before = 'echo at work; sleep 60'")
    process = quick.start("build", "--profile", "nightly")
    try:
        wait_until(lambda: "at work" in quick.start("logs", "default").communicate()[0], 10)
        assert "--profile nightly" in quick.error("report", code=2)
    finally:
        process.terminate()
        process.communicate()


def test_a_secret_may_have_a_name_that_the_workflow_uses(project):
    names = ["DATE", "DATE_", "file", "RUN", "SHARD"]
    project.matrix(f"build.secrets = {names}")
    project.run("init", "--github")
    text = (project.folder / ".github/workflows/wheels.yml").read_text()
    jobs = yaml.safe_load(text)["jobs"]
    plan = next(step for step in jobs["plan"]["steps"] if step.get("id") == "plan")
    build = next(step for step in jobs["build"]["steps"] if step.get("name") == "Run the jobs")
    for step in (plan, build):
        assert all(step["env"][name] == f"${{{{ secrets.{name} }}}}" for name in names)
        assert len({name.lower() for name in step["env"]}) == len(step["env"])
        assert not set(re.findall(r"\$\{?(\w+)", step["run"])) & set(names)
    assert plan["env"]["DATE__"] == "${{ inputs.date }}" and "RUN_" in jobs["build"]["env"]
