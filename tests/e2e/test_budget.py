"""Threads and memory, with processes that really take it."""

import re

import pytest

from support import BASE_IMAGE, facts_of, need

# Takes 150 MiB for each of its jobs, and holds it long enough to be seen.
TAKE = 'b"x" * (150 * int(os.environ["MAX_JOBS"]) << 20)'
HOG = f"python -c 'import os, time; held = {TAKE}; time.sleep(2)'"


def attempts(project, cell):
    return [int(n) for n in re.findall(r"; (\d+) threads? of", project.run("logs", cell))]


def test_threads_over_all_cells_fit_the_memory(quick):
    quick.matrix("""
        matrix.n = [1, 2, 3]
        [build]
        env = { N = "${{ n }}", NVCC_THREADS = 2 }
        memory-per-job = "4GiB"
        before = 'date +from:%s%N; sleep 1; date +to:%s%N'
    """)
    report = quick.build("-j", "64", "--memory", "16GiB")
    assert "3 cells, on 64 threads and 16" in quick.stderr
    steps = []
    for cell in report["cells"]:
        env = facts_of(cell)["env"]
        assert env["NVCC_THREADS"] == "2" and env["MAX_JOBS"] == env["CMAKE_BUILD_PARALLEL_LEVEL"]
        for edge, time in re.findall(r"(from|to):(\d+)", quick.run("logs", cell["name"])):
            steps.append((int(time), int(env["MAX_JOBS"]) * (2 if edge == "from" else -2)))
    assert max(sum(change for time, change in steps if time <= now) for now, _ in steps) == 4


def test_the_limit_is_the_cgroups_and_not_the_hosts(quick):
    need("bwrap")
    for controller in ("", "memory"):
        (quick.top / "cgroup" / controller).mkdir(parents=True, exist_ok=True)
        (quick.top / "cgroup" / controller / "memory.max").write_text(str(3 << 30))
    quick.prefix = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--bind",
        quick.top / "cgroup",
        "/sys/fs/cgroup",
    ]
    quick.matrix("")
    assert facts_of(quick.build_one("-j", "64", "--engine", "host"))["env"]["MAX_JOBS"] == "2"


def test_ninja_keeps_to_the_jobs_share(conda):
    conda.write(
        "build.ninja",
        "rule r\n  command = mkdir busy && sleep 1 && rmdir busy\nbuild a: r\nbuild b: r\n",
    )
    conda.matrix("build = { before = 'ninja', jobs = 1 }")
    assert conda.build_one()["status"] == "built"


@pytest.mark.parametrize("tool", ["ninja", "make"])
def test_a_build_tool_takes_the_threads_that_another_build_leaves(conda, tool):
    # Each step notes how many are running. They go on until two have met.
    conda.write(
        "step",
        """
        [ -e met ] && exit
        touch running/$1; sleep 0.5
        [ $(ls running | wc -l) -lt 2 ] || ls running | wc -l >>met
        sleep 0.1; rm running/$1
        """,
    )
    steps = [f"s{n}" for n in range(400)]
    conda.write("Makefile", f"all: {' '.join(steps)}\ns%: ; @sh step $@\n")
    builds = "".join(f"build {step}: r\n" for step in steps)
    conda.write("build.ninja", "rule r\n  command = sh step $out\n" + builds)
    conda.matrix(f"""
        matrix.n = ["short", "long"]
        build = {{ before = "sleep 1", ccache = false }}
        [[override]]
        when.n = "long"
        build.before = '''
          mkdir running; touch CMakeCache.txt; test $MAX_JOBS = 1
          {tool} -j$MAX_JOBS; grep 2 met; ! grep 3 met'''
    """)
    assert [cell["status"] for cell in conda.build("-j", "2")["cells"]] == ["built", "built"]


@pytest.mark.parametrize("engine", ["sandbox", "podman"])
def test_a_kill_for_memory_halves_the_jobs_and_is_remembered(request, conda, engine):
    if engine == "podman":
        request.getfixturevalue(engine)
    conda.options = ["--engine", engine]
    conda.matrix(f"build.memory-per-job = '10MiB'\nbuild.before = '''{HOG}; true'''")
    budget = ["-j", "8", "--memory", "400MiB"]
    assert facts_of(conda.build_one(*budget))["env"]["MAX_JOBS"] == "2"
    assert "oom: ran out of memory with 8 threads" in conda.stderr
    assert attempts(conda, "default") == [8, 4, 2]
    conda.build("--force", *budget)
    assert attempts(conda, "default") == [2]


@pytest.fixture
def greedy(conda):
    """Two compiles at once, whose assemblers take 300 MiB each."""
    hog = "python -c 'import time; held = b\"x\" * (300 << 20); time.sleep(2)'"
    conda.write("tools/as", f'#!/bin/sh\n{hog} && exec as "$@"\n')
    (conda.folder / "tools/as").chmod(0o755)
    conda.matrix("""
        [build]
        outputs = "*.o"
        command = '''
          cp -r tools $VIRTUAL_ENV; cd $WHEELGRID_OUT
          cc -B$VIRTUAL_ENV/tools -DN=$N -c $WHEELGRID_PROJECT/a.c &
          cc -B$VIRTUAL_ENV/tools -DN=$N -c $WHEELGRID_PROJECT/b.c; wait $!'''
        env.N = 1
    """)
    for name in "ab":
        conda.write(f"{name}.c", f"int {name} = N;")
    return conda


def test_a_step_that_runs_out_of_memory_is_tried_alone_and_then_gets_its_share(greedy):
    options = ["-j", "2", "--memory", "500MiB", "--set=build.memory-per-job=10MiB"]
    cell = greedy.build_one(*options)
    assert greedy.run("logs", "default").count("trying it again alone") == 1
    assert attempts(greedy, "default") == [2]
    assert cell["compiler_cache"]["peak_memory"] > 300 << 20
    files = greedy.build_one(*options, "--set=build.env.N=2")["compiler_cache"]["files"]
    assert [file["steps"][-1]["memory"] > 300 << 20 for file in files] == [True, True]
    assert "alone" not in greedy.run("logs", "default")


def test_a_step_that_cannot_fit_is_named(greedy):
    cell = greedy.build_one("-j", "1", "--memory", "200MiB", code=1)
    assert cell["reason"] == "oom"
    assert re.match(r"[ab]\.c ran out of memory in the step compile, at \d+", cell["message"])


def test_a_measured_peak_takes_the_place_of_the_guess(conda):
    conda.write("a.c", "int a;")
    conda.matrix(
        "build = { accel = 'cu126', command = 'cc -c a.c -o $WHEELGRID_OUT/a.o', outputs = '*' }"
    )
    threads = []
    for more in ([], [], ["--set=build.memory-per-job=4GiB"]):
        conda.build("--force", "-j", "8", "--memory", "8GiB", *more)
        threads += attempts(conda, "default")
    assert threads == [2, 8, 2]


def test_a_job_that_cannot_fit_is_oom_and_harms_no_other(quick):
    quick.matrix(f"""
        matrix.n = ["hog", "modest"]
        build = {{ memory-per-job = '10MiB', before = 'sleep 3' }}
        override = [{{ when.n = "hog", build.before = '''{HOG}; true''' }}]
    """)
    hog, modest = quick.build("-j", "2", "--memory", "100MiB", code=1)["cells"]
    assert hog["reason"] == "oom" and "--memory" in hog["hint"]
    assert modest["status"] == "built" and attempts(quick, "modest") == [1]


def test_the_kernels_kill_is_oom_and_another_sigkill_is_not(conda, podman):
    conda.matrix(f"""
        [build]
        image = "{BASE_IMAGE}"
        container-args = ["--memory=400m", "--memory-swap=400m"]
        before = '''{HOG}; true'''
    """)
    conda.build("-j", "4")
    assert attempts(conda, "default") == [4, 2]
    assert conda.build_one("--set", "build.before=kill -9 $$", code=1)["reason"] == "build"
