"""What a GPU test is given, with a driver of the tests' own in the place of NVIDIA's."""

import os
import shutil
import subprocess

import pytest

from support import BINARY, DEMO, HOST_PYTHON, ROOT, need, output

# As Triton looks for the driver.
FIND_DRIVER = """
    import ctypes, os, shutil, subprocess
    listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).splitlines()
    (path,) = [line.split()[-1] for line in listed if "libcuda.so.1" in line]
    assert os.path.exists(path[:-2])
    assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 4242
    assert shutil.disk_usage("/dev/shm").total > 2**28
    assert "H100" in subprocess.check_output("nvidia-smi", text=True)
    print("on slice", os.environ["CUDA_VISIBLE_DEVICES"])
"""


def add_card(project, driver="560.28.03", card="NVIDIA H100, 9.0", is_split=False):
    uuid = f"GPU-{project.top.name}"
    slices = f"  MIG 1g.10gb     Device  0: (UUID: MIG-{project.top.name})" if is_split else ""
    script = f"""case ${{1:-}} in
          -L) printf '%s\\n' 'GPU 0: a card (UUID: {uuid})' '{slices}' ;;
          *) echo '{uuid}, {card}, {driver}, {"Enabled" if is_split else "[N/A]"}' ;;
        esac
    """
    project.add_program("nvidia-smi", script)


@pytest.mark.parametrize("engine", ["sandbox", "podman", "docker"])
def test_a_test_with_no_image_finds_the_driver_under_every_engine(request, conda, engine):
    if engine != "sandbox":
        request.getfixturevalue(engine)
    add_card(conda, is_split=True)
    library = conda.top / "libcuda.so.560"
    output("cc", "-shared", "-xc", "-", "-o", library, input="int cuInit(int x) { return 4242; }")
    conda.add_program("ldconfig", f"echo '\tlibcuda.so.1 (libc6,x86-64) => {library}'")
    conda.write("find_driver.py", FIND_DRIVER)
    conda.matrix("""
        [test]
        gpu = "H100"
        env.LD_LIBRARY_PATH = "/of/the/user"
        command = 'python "$WHEELGRID_PROJECT/find_driver.py"'
    """)
    cell = conda.build_one("--engine", engine)
    assert cell["message"] == "on NVIDIA H100 MIG 1g.10gb, driver 560.28.03"
    assert f"on slice MIG-{conda.top.name}" in conda.run("logs", "default")


def test_a_verdict_is_for_one_card_and_driver(conda):
    conda.matrix(f"""
        project.source = '{DEMO}'
        matrix.accel = "cu126"
        build.gpu-archs = ["7.5", "8.0", "9.0+PTX"]
        test = {{ gpu-count = 1, command = "true {conda.top.name}" }}
    """)

    def verdict(*card, code=0):
        add_card(conda, *card)
        cell = conda.build_one(code=code)
        return cell["test_status"], cell["test_cached"], cell["message"]

    assert verdict("535.1") == ("passed", False, "on NVIDIA H100, driver 535.1")
    assert verdict("535.1") == ("passed", True, "on NVIDIA H100, driver 535.1")
    assert verdict("550.2")[:2] == ("passed", False)
    assert "passed (cached) on NVIDIA H100, driver 550.2" in conda.run("build")
    assert verdict("550.2", "NVIDIA A10, 8.6")[:2] == ("passed", False)
    for card, reason in [
        (("470.1",), "cu126 needs driver 525.60.13 or later, and the NVIDIA H100 has 470.1"),
        (("550.2", "NVIDIA B200, 10.0"), "the PTX of cu126 needs driver 560.28.03"),
        (("550.2", "Tesla V100, 7.0"), "sm_80 sm_90 does not run on the Tesla V100 (7.0)"),
    ]:
        status, _, message = verdict(*card, code=3)
        assert status == "no-runner" and reason in message


def gpu_tests(project, *arguments, prefix=()):
    env = {**os.environ, **project.env, "WHEELGRID_BINARY": str(BINARY)}
    command = [*prefix, "/usr/bin/python3", ROOT / "tests/gpu/run.py", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_the_gpu_tests_skip_with_a_reason_where_there_is_no_card(project):
    if os.path.exists("/dev/kfd"):
        pytest.skip("this machine has a card")
    project.add_program("nvidia-smi", "echo 'No devices were found'; exit 6")
    assert "skipped: nvidia-smi lists no card" in output(
        ROOT / "scripts/test", "--gpu", env={**os.environ, **project.env}
    )


@pytest.mark.slow
@pytest.mark.parametrize("has_sandbox", [True, False])
def test_the_gpu_tests_run_from_another_machines_wheels_with_no_network(project, has_sandbox):
    if shutil.which("nvidia-smi"):
        pytest.skip("this machine has a card, so `scripts/test --gpu` shows more")
    need("unshare", "bwrap", "micromamba")
    only = ["--only", f"python={HOST_PYTHON}", "--only", "accel=cu118,cu126"]
    made = gpu_tests(project, "--make", project.top / "made", *only)
    assert made.returncode == 0, made.stderr
    folder = (project.top / "made").rename(project.top / "copied")
    add_card(project)
    if not has_sandbox:
        project.add_program("bwrap", "exit 1")
    result = gpu_tests(project, "--from", folder, prefix=["unshare", "--net"])
    # The card is only played, so each kernel's test gets as far as finding none, and fails.
    assert result.returncode == 1, result.stderr
    assert result.stdout.count("failed, test.command exited with 1") == 4, result.stderr
    assert f"ok      {HOST_PYTHON}-wrong-card-cu126: no-runner, code for sm_50" in result.stdout
