"""wheelgrid runs clang's passes over a HIP file itself, and gives the code that clang would."""

from pathlib import Path

import pytest

from programs import behaviour_of

KERNEL = """
    #include <hip/hip_runtime.h>
    #include <Python.h>
    namespace { __global__ void hidden(float* out) { *out = sinf(*out); } }
    __global__ void kernel(int* out) { int unused; *out = VALUE; }
    void start() { hidden<<<1, 1>>>(nullptr); kernel<<<1, 1>>>(nullptr); }
"""
BINDING = 'extern "C" PyObject* module() { return PyLong_FromLong(1); }'
SCRIPT = """
    python=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    hip="$ROCM_PATH/llvm/bin/clang++ -O2 -Wall -I$python FLAGS -c a.hip"
    $hip -o $WHEELGRID_OUT/ours.o 2>ours
    WHEELGRID_COMPILING=1 $hip -o $WHEELGRID_OUT/plain.o 2>plain
    test $(grep -c 'unused variable' ours) = $(grep -c 'unused variable' plain)
"""


@pytest.fixture
def hip(conda):
    """Compiles with the launcher and without, and returns each Python's reason for it."""
    conda.matrix("""
        matrix = { accel = "rocm6.1", python = ["3.11", "3.12"] }
        [build]
        toolchain = "managed"
        command = "sh -e build.sh"
        outputs = "*.o"
    """)

    def run(flags, *cells, value="1", more=""):
        conda.write("a.hip", KERNEL.replace("VALUE", value) + more)
        conda.write("build.sh", SCRIPT.replace("FLAGS", flags))
        built = conda.build(*cells)["cells"]
        for cell in built:
            ours, plain = (Path(file["path"]).read_bytes() for file in cell["artifacts"])
            assert behaviour_of(ours) == behaviour_of(plain)
        files = [cell["compiler_cache"]["files"][0] for cell in built]
        run.steps = {
            step["name"] for step in files[-1]["steps"] if "preprocess" not in step["name"]
        }
        return [file["reason"] for file in files]

    return run


def test_a_change_redoes_only_its_steps(hip):
    assert hip("--offload-arch=gfx90a", "*3.11*") == ["new or changed"]
    both = "--offload-arch=gfx90a,gfx942"
    assert hip(both, "*3.11*") == ["new or changed; 3 of 8 steps were cached"]
    assert not [step for step in hip.steps if "gfx90a" in step]
    hip(both, "*3.11*", more="int on_the_host() { return 1; }")
    assert hip.steps == {"plan", "front-end gfx90a", "front-end gfx942", "host"}
    assert hip(both + " -Inowhere", "*3.11*") == ["it includes Python.h, but uses nothing of it"]
    assert hip("--offload-arch=gfx90a -fgpu-rdc -cuid=1", "*3.11*") == [
        "left to plain clang because of its steps"
    ]


def test_pythons_share_what_does_not_depend_on_them(hip):
    flags = "-g --offload-arch=gfx90a"
    assert hip(flags)[1] == "it includes Python.h, but uses nothing of it"
    assert "it uses PyObject" in hip(flags, more=BINDING)[1]
    assert hip.steps == {"plan", "host"}
    assert "cached" not in hip(flags, value="PY_MINOR_VERSION")[1]


def test_one_source_compiled_twice_links(conda):
    conda.write("a.hip", KERNEL.replace("VALUE", "1").replace("Python.h", "stdio.h"))
    conda.matrix("""
        [build]
        accel = "rocm6.1"
        toolchain = "managed"
        outputs = "done"
        command = '''
          for n in 1 2; do
            hipcc -fPIC --offload-arch=gfx90a -Dstart=s$n -Dkernel=k$n -c a.hip -o $n.o
          done
          hipcc -shared 1.o 2.o && touch $WHEELGRID_OUT/done'''
    """)
    assert conda.build()["compiler_cache"]["misses"] == 2
