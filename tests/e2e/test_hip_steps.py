"""wheelgrid runs clang's passes over a HIP file itself, and gives the bytes that clang would."""

import zlib

import pytest

# The seed makes each test's code new to the cache, which all tests share.
KERNEL = """
    #include <hip/hip_runtime.h>
    #include <Python.h>
    namespace { __global__ void hidden(float* out) { *out = sinf(*out); } }
    __global__ void kernel(int* out) { int unused; *out = SEED + VALUE; }
    void start() { hidden<<<1, 1>>>(nullptr); kernel<<<1, 1>>>(nullptr); }
"""
BINDING = 'extern "C" PyObject* module() { return PyLong_FromLong(1); }'
SCRIPT = """
    python=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    hip="$ROCM_PATH/llvm/bin/clang++ -O2 -Wall -cuid=1 -I$python FLAGS -c a.hip"
    $hip -o ours.o 2>ours
    WHEELGRID_COMPILING=1 $hip -o plain.o 2>plain
    cmp ours.o plain.o
    test $(grep -c 'unused variable' ours) = $(grep -c 'unused variable' plain)
"""


@pytest.fixture
def hip(conda):
    """Compiles with the launcher and without, and returns each Python's reason for it."""
    conda.matrix("""
        matrix = { accel = "rocm6.1", python = ["3.11", "3.12"] }
        [build]
        toolchain = "managed"
        command = "sh -e build.sh; touch $WHEELGRID_OUT/done"
        outputs = "done"
    """)

    kernel = KERNEL.replace("SEED", str(zlib.crc32(bytes(conda.top)) // 4))

    def run(flags, *cells, value="1", more=""):
        conda.write("a.hip", kernel.replace("VALUE", value) + more)
        conda.write("build.sh", SCRIPT.replace("FLAGS", flags))
        return [
            cell["compiler_cache"]["files"][0]["reason"] for cell in conda.build(*cells)["cells"]
        ]

    return run


def test_a_new_target_compiles_alone_and_unknown_steps_go_to_clang(hip):
    assert hip("--offload-arch=gfx90a", "*3.11*") == ["new or changed"]
    assert hip("--offload-arch=gfx90a,gfx942", "*3.11*") == [
        "new or changed; 2 of 4 steps were cached"
    ]
    assert hip("--offload-arch=gfx90a -fgpu-rdc", "*3.11*") == [
        "left to plain clang because of its steps"
    ]


def test_pythons_share_what_does_not_depend_on_them(hip):
    flags = "--offload-arch=gfx90a"
    assert hip(flags)[1] == "it includes Python.h, but uses nothing of it"
    assert hip(flags, more=BINDING)[1].endswith("it uses PyObject; 2 of 2 steps were cached")
    assert "cached" not in hip(flags, value="PY_MINOR_VERSION")[1]
