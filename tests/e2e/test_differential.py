"""After any run of edits, what the launchers give is what the plain compiler gives from cold."""

import os
import random
import struct
from pathlib import Path

import pytest

KERNEL = """
    static_assert(sizeof "{seed}");
    #include "number.h"
    #if {cub}
    #include <cub/util_namespace.cuh>
    CUB_NAMESPACE_BEGIN
    __global__ void named_by_targets(int* out) {{ *out = 1; }}
    CUB_NAMESPACE_END
    #endif
    #ifndef HIDDEN
    #define HIDDEN 0
    #endif
    __global__ void kernel(float* out) {{
    #if __CUDA_ARCH__ == 800
      *out /= {branch};
    #endif
      *out = *out / 3 + NUMBER + FLAG + HIDDEN;
    }}
    int on_host(float* out) {{ kernel<<<1, {host}>>>(out); return NUMBER; }}
"""
PRELUDE = """
    static_assert(sizeof "{seed}");
    #include <Python.h>
    #ifdef __CUDACC__
    #define KERNEL __global__
    #define START <<<1, 1>>>
    #else
    #define KERNEL
    #define START
    #endif
    template <int N> KERNEL void fill(int* out) {{ *out = N; }}
    template <int N> void start(int* out) {{ fill<N> START(out); }}
    void always(int* out) {{ start<1>(out); }}
"""
# Python 3.11 and 3.12 differ in the size of PyTypeObject, and in the body of Py_INCREF.
USES = [
    "",
    "int minor() { return PY_MINOR_VERSION; }",
    "KERNEL void minor(int* out) { *out = PY_MINOR_VERSION; }",
    "void hold(PyObject* object) { Py_INCREF(object); }",
    "void sized(int* out) { start<sizeof(PyTypeObject)>(out); }",
    "void with(PyObject*, int* out) { start<PY_MINOR_VERSION>(out); }",
    "const int size = sizeof(PyTypeObject); KERNEL void sized(int* out) { *out = size; }",
    "struct Box { PyTypeObject type; }; KERNEL void sized(int* out) { *out = sizeof(Box); }",
    """template <class T> struct Size;
       template <class T> KERNEL void late(T* out) { *out = Size<T>::value; }
       template <> struct Size<int> { enum { value = sizeof(PyTypeObject) }; };
       void sized(int* out) { late START(out); }""",
    "using Start = void (*)(int*); Start chosen = &fill<sizeof(PyTypeObject)>;",
]
# With this variable set, a launcher only runs the compiler.
SCRIPT = """
    python=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
    both() {{
      name=$1
      shift
      "$@" -o $WHEELGRID_OUT/$name.warm &
      WHEELGRID_COMPILING=1 "$@" -o $WHEELGRID_OUT/$name.plain
      wait $!
    }}
    export NVCC_APPEND_FLAGS=-DHIDDEN={hidden}
    both kernel nvcc -Ifirst -Isecond -DFLAG={flag} {math} {targets} -c kernel.cu
    unset NVCC_APPEND_FLAGS
    both use-cu nvcc -I$python -gencode=arch=compute_80,code=sm_80 -c use.cu
    both use-cpp c++ -I$python -O2 -c use.cpp
"""
TARGETS = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (75, 80, 90)]
CHOICES = {
    "host": range(1, 9),
    "branch": range(2, 9),
    "number": range(9),
    "hiding": [None, 11, 12],
    "flag": range(9),
    "hidden": range(9),
    "math": ["", "--use_fast_math", "-Xptxas=-O1", "-Xcompiler=-O2"],
    "targets": [TARGETS[1], " ".join(TARGETS[:2]), " ".join(TARGETS[1:]), "-arch=sm_80"],
    "cub": [1, 0],
}


def loaded_sections(file):
    """All that an object file puts into memory, the code for every GPU too."""
    data = Path(file).read_bytes()
    (start,), (count, names) = (
        struct.unpack_from("<Q", data, 40),
        struct.unpack_from("<HH", data, 60),
    )
    headers = [struct.unpack_from("<IIQQQQ", data, start + 64 * n) for n in range(count)]
    sections = {}
    for name, kind, flags, _, offset, size in headers:
        if flags & 2:
            text = data[headers[names][4] + name :].split(b"\0", 1)[0].decode()
            sections[text] = size if kind == 8 else data[offset : offset + size]
    # The plain compiler makes this one up.
    sections.pop("__nv_module_id", None)
    return sections


def write_sources(project, state, use):
    project.write("kernel.cu", KERNEL.format(**state))
    project.write("second/number.h", f"#define NUMBER {state['number']}")
    project.write("first/number.h", f"#define NUMBER {state['hiding']}")
    if not state["hiding"]:
        (project.folder / "first/number.h").unlink()
    for name in ("use.cu", "use.cpp"):
        project.write(name, PRELUDE.format(**state) + use)
    project.write("build.sh", SCRIPT.format(**state))


@pytest.mark.parametrize("passes", [1, pytest.param(5, marks=pytest.mark.slow)])
def test_random_edits_give_the_code_of_the_plain_compiler(conda, passes):
    seed = int(os.environ.get("TESTS_SEED", passes))
    dice = random.Random(seed)
    conda.matrix("""
        matrix = { python = ["3.11", "3.12"], accel = "cu126" }
        build = { command = "sh -e build.sh", outputs = ["*.warm", "*.plain"] }
    """)
    state = {"seed": conda.top.name, **{name: values[0] for name, values in CHOICES.items()}}

    def build(*arguments):
        report = conda.build(*arguments)
        files = {
            (cell["name"], artifact["file"]): artifact
            for cell in report["cells"]
            for artifact in cell["artifacts"]
        }
        assert len(files) == 12
        return files, report["compiler_cache"]

    reasons = set()
    for _ in range(passes):
        edits = [None, *dice.sample(sorted(CHOICES), len(CHOICES))]
        for edit, use in zip(edits, dice.sample(USES, len(USES)), strict=True):
            if edit:
                state[edit] = dice.choice([each for each in CHOICES[edit] if each != state[edit]])
            write_sources(conda, state, use)
            files, counts = build()
            reasons |= {file["reason"] for file in counts["files"]}
            for (cell, name), warm in files.items():
                if name.endswith(".warm"):
                    plain = files[cell, name.replace(".warm", ".plain")]
                    same = loaded_sections(warm["path"]) == loaded_sections(plain["path"])
                    assert same, f"seed {seed}: {name} of {cell} after {edit}, with {use!r}"
        cold, _ = build("--force", "--set", "build.ccache=false")
        for key in (key for key in files if key[1].endswith(".warm")):
            assert files[key]["sha256"] == cold[key]["sha256"], (seed, key)

    # It proves nothing unless results were shared.
    assert "it includes Python.h, but uses nothing of it" in reasons
    assert "new or changed for this Python: it uses PyObject; 2 of 3 steps were cached" in reasons
    assert not [reason for reason in reasons if "plain nvcc" in reason]
