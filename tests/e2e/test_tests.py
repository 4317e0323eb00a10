"""The test step. GPUs are played by an nvidia-smi of the tests' own."""

import re
import shutil

import pytest

from support import BASE_IMAGE, publish_helper, statuses


def add_gpus(project, *cards):
    lines = "".join(f"GPU-{project.top.name}-{n}, {card}\n" for n, card in enumerate(cards))
    project.add_program("nvidia-smi", f"printf '{lines}'")


def test_a_wheel_is_tested_in_a_clean_place_and_a_pass_is_cached(conda):
    conda.write("only_in_source.py", "")
    conda.matrix("""
        matrix.word = ["a", "b"]
        build.env.OF_BUILD = 1
        [test]
        env.WORD = "${{ word }}"
        command = '''
          python -c "import tiny_origin"
          test -f "$WHEELGRID_PROJECT/only_in_source.py" -a -f "$WHEELGRID_FILES"/tiny-*.whl
          if python -c "import only_in_source" || command -v gcc; then exit 1; fi
          echo "tested $WORD${OF_BUILD:-}."
        '''
    """)

    def results(*arguments):
        cells = conda.build(*arguments)["cells"]
        assert len({cell["artifacts"][0]["sha256"] for cell in cells}) == 1
        return [(cell["status"], cell["test_status"], cell["test_cached"]) for cell in cells]

    assert results("--no-test") == [("built", "not-run", False)] * 2
    assert results() == [("cached", "passed", False)] * 2
    assert "tested b." in conda.run("logs", "b")
    assert results() == [("cached", "passed", True)] * 2
    assert "setting test.env.X: added" in conda.run("explain", "--set", "test.env.X=1")
    assert results("--set", "release.local=new") == [("cached", "passed", False)] * 2


def test_a_failed_test_fails_the_cell_keeps_the_wheel_and_runs_again(conda):
    conda.matrix("test.command = 'echo wrong answer; exit 5'")
    for build_status in ("built", "cached"):
        cell = conda.build_one(code=1)
        assert (cell["status"], cell["reason"]) == ("failed", "test")
        assert (cell["build_status"], cell["test_status"]) == (build_status, "failed")
        assert "| wrong answer" in conda.stderr and "test.command exited with 5" in conda.stderr
    assert len(conda.json("artifacts", "list", "--run", "latest")["artifacts"]) == 1
    slow = ["--set", "test.command=sleep 999", "--set", "test.timeout=2s"]
    assert conda.build_one(*slow, code=1)["reason"] == "timeout"
    assert conda.build_one("--set", "build.before=false", code=1)["test_status"] == "skipped"


def test_a_test_gets_the_wheels_dependencies_in_the_builds_versions(conda, served):
    index, url = served
    for project in ("helper", "extra", "unwanted"):
        publish_helper(index / ("own" if project == "helper" else "usual"), "1.0", project)
    conda.matrix(f"""
        [build]
        index-url = "{url}/usual"
        requires = [{{ spec = "helper", index = "{url}/own" }}]
        env.WHEEL_HEADERS = '''
Requires-Dist: helper
Requires-Dist: extra; extra == "test"
Requires-Dist: unwanted; extra == "docs"
'''
        [test]
        index-url = "{url}/usual"
        requires = ["tiny[test]"]
        command = "python -m helper; python -m extra; ! python -m unwanted"
    """)
    conda.build("--no-test")
    publish_helper(index / "own", "2.0")
    conda.build()
    assert "helper 1.0" in conda.run("logs", "default")
    conda.build("--set", "test.requires=['tiny[test]', 'helper>=2']")
    assert "helper 2.0" in conda.run("logs", "default")


def test_what_cannot_run_here_is_no_runner_and_says_what_it_needs(conda):
    add_gpus(conda, "Tesla T4, 7.5", "Tesla T4, 7.5")
    conda.matrix("""
        matrix.include = [
          { gpu = "T4", n = 2 }, { gpu = "7.5", n = 1 }, { gpu = "T4", n = 4 },
          { gpu = "H100", n = 1 }, { n = 0, label = "icelake" },
        ]
        [test]
        command = "true"
        gpu = "${{ gpu }}"
        gpu-count = "${{ n }}"
        runs-on = "${{ label }}"
    """)
    cells = conda.build(code=3)["cells"]
    assert [cell["test_status"] for cell in cells] == ["passed"] * 2 + ["no-runner"] * 3
    assert all(cell["artifacts"] and cell["build_status"] == "built" for cell in cells)
    assert "needs 4 T4 GPUs, and this machine has Tesla T4, Tesla T4" in cells[2]["message"]
    assert "--label icelake" in cells[4]["hint"]
    assert conda.build_one("--only", "n=0", "--label", "icelake")["test_status"] == "passed"
    conda.env["CUDA_VISIBLE_DEVICES"] = "1"
    assert statuses(conda.build("T4-2", "7.5-1", code=3)) == {
        "T4-2": "no-runner",
        "7.5-1": "cached",
    }


def test_each_gpu_serves_one_test_at_a_time_across_processes(conda):
    add_gpus(conda, "Tesla T4, 7.5", "Tesla T4, 7.5")
    conda.matrix("""
        matrix.n = [1, 2, 3, 4]
        test.gpu = "T4"
        test.command = '''
          from=$(date +%s%N); sleep 2
          echo "used $CUDA_VISIBLE_DEVICES $from $(date +%s%N) ${{ n }}"'''
    """)
    conda.build("--no-test")
    processes = [conda.start("build", *cells) for cells in (["1", "2"], ["3", "4"])]
    for process in processes:
        process.communicate()
        assert process.returncode == 0
    uses = sorted(
        re.search(r"used (\S+) (\d+) (\d+)", conda.run("logs", n)).groups() for n in "1234"
    )
    assert len({gpu for gpu, _, _ in uses}) == 2
    for (gpu, _, end), (next_gpu, start, _) in zip(uses, uses[1:]):
        assert gpu != next_gpu or end < start


def test_a_test_that_waits_too_long_is_no_runner_and_is_retried_alone(conda):
    """Helion's B200 job never got a runner, and that was buried among cancellations."""
    add_gpus(conda, "NVIDIA B200, 10.0")
    conda.matrix("""
        matrix.n = ["holder", "waiter", "cpu"]
        run.queue-timeout = "1s"
        test = { gpu = "B200", command = "true" }
        override = [
          { when.n = "holder", test.command = "echo holding; sleep 999" },
          { when.n = "cpu", test.gpu = "" },
        ]
    """)
    holder = conda.start("build", "holder")
    conda.wait_for_log("holder", "holding")
    assert statuses(conda.build("waiter", "cpu", code=3)) == {
        "waiter": "no-runner",
        "cpu": "cached",
    }
    assert "waiter no-runner: the test waited 1.0s for 1 B200 GPU" in conda.stderr
    (retry,) = re.findall(r"retry: \S+ (.*)", conda.stderr)
    holder.terminate()
    holder.communicate()
    assert statuses(conda.json(*retry.split())) == {"waiter": "cached"}


@pytest.mark.parametrize(
    ("engine", "flags"),
    [
        ("podman", "--device=nvidia.com/gpu={0}-0\n--device=nvidia.com/gpu={0}-1\n"),
        ("docker", '--gpus="device={0}-0,{0}-1"\n'),
    ],
)
def test_an_image_gets_its_gpus_by_the_engines_documented_flags(request, conda, engine, flags):
    request.getfixturevalue(engine)
    add_gpus(conda, "NVIDIA H100, 9.0", "NVIDIA H100, 9.0")
    # The real engine, less the flags that need a real GPU.
    script = f"""for word; do
          shift
          case $word in
            --device=* | --gpus=*) echo "$word" >>{conda.top}/flags ;;
            *) set -- "$@" "$word" ;;
          esac
        done
        exec {shutil.which(engine)} "$@"
    """
    conda.add_program(engine, script)
    conda.matrix(f"""
        [test]
        image = "{BASE_IMAGE}"
        gpu-count = 2
        command = "test -f /etc/debian_version; python -c 'import tiny_origin'"
    """)
    assert conda.build_one("--engine", engine)["test_status"] == "passed"
    assert (conda.top / "flags").read_text() == flags.format(f"GPU-{conda.top.name}")


def test_a_test_starts_as_soon_as_its_own_wheel_is_ready(conda):
    """FBGEMM's tests waited for all 20 builds."""
    conda.matrix("""
        matrix.n = ["ready", "slow"]
        test.command = "echo has been tested"
        override = [{ when.n = "slow", build.before = "sleep 999" }]
    """)
    process = conda.start("build", "-j", "1")
    conda.wait_for_log("ready", "has been tested")
    process.terminate()
    process.communicate()
    assert process.returncode == 143
