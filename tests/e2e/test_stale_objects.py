"""Small inputs by which a compiler reads more than its list of dependencies says."""

import functools
import os

import pytest

from conftest import open_folder
from programs import PRELUDE, Program, Trial, behaviour_of
from support import BASE_IMAGE, Project, need, output

PYTHON = "#include <Python.h>\n" + PRELUDE
OPTION = "KERNEL void k(int* out) { *out = V; }"


def row(compiler, source, code, files=None, flags="", before=""):
    """Each @ is a digit that the edit changes. A file whose name has a ? is there only after it."""

    def version(digit):
        texts = {source: code, **(files or {})}
        kept = {
            name.strip("?"): text for name, text in texts.items() if digit == "2" or "?" not in name
        }
        edited = {name: text.replace("@", digit) for name, text in kept.items()}
        return Program(compiler, source, edited, ["-O2", flags], [before.replace("@", digit)])

    return version("1"), version("2")


EDITS = {
    "include-in-c": row("gcc", "a.c", r'asm(".include \"v.s\"");', {"v.s": ".long @"}),
    "include-in-assembler": row("gcc", "a.S", '.include "v.s"', {"v.s": ".long @"}),
    "include-by-folder": row(
        "gcc", "a.c", r'asm(".include \"v.s\"");', {"in/v.s": ".long @"}, "-Iin"
    ),
    "include-in-clang": row("clang", "a.c", r'asm(".include \"v.s\"");', {"v.s": ".long @"}),
    "incbin-by-macro": row(
        "gcc", "a.c", '#define T(x) #x\n#define BIN(f) T(.incbin f)\nasm(BIN("data"));',
        {"data": "@"},
    ),
    "assembler-options": row("gcc", "a.c", 'asm(".long V");', {"f": "--defsym V=@"}, "-Wa,@f"),
    "options-file": row("nvcc", "a.cu", PRELUDE + OPTION, {"f": "-DV=@"}, "--options-file=f"),
    "options-variable": row(
        "nvcc", "a.cu", PRELUDE + OPTION, {"f": "-DV=@"},
        before="export NVCC_APPEND_FLAGS='--options-file f'",
    ),
    "precompiled": row(
        "gcc", "a.c", '#include "p.h"\nint v = V;', {"p.h": '#include "i.h"', "i.h": "#define V @"},
        before="plain cc -O2 -x c-header p.h",
    ),
    "hidden-by-source": row(
        "gcc", "a.c", '#include "v.c"',
        {"two/v.c": "int v = 1;", "one/other": "", "one/v.c?": "int v = 2;"}, "-Ione -Itwo",
    ),
    "generated-header": row(
        "gcc", "a.c", '#if __has_include("config.h")\nint v = 2;\n#endif',
        before="[ @ = 1 ] || touch config.h",
    ),
    "stream": row(
        "gcc", "a.c", "int v = V;", {"v.h": "#define V @"}, "-include /dev/fd/7", "exec 7<v.h"
    ),
    "time-of-header": row(
        "gcc", "a.c", '#include "t.h"', {"t.h": "char t[] = __TIMESTAMP__;"},
        before="touch -d 200@-01-01 t.h",
    ),
    "default-member": row("nvcc", "a.cu", PYTHON + """
struct Params { PyObject* object; int scale = @; };
ANYWHERE auto defaults() -> Params { return {}; }
KERNEL void k(int* out) { *out = defaults().scale; }"""),
}  # fmt: skip
NEWER_PYTHON = {
    "header-of-python": row(
        "gcc", "a.c", "#if __has_include(<cpython/memoryobject.h>)\nint v = 2;\n#endif"
    ),
    "trailing-return": row(
        "gcc", "a.cpp",
        PYTHON + "auto state() -> PyThreadState*;\nlong id() { return state()->thread_id; }",
    ),
    "trailing-return-in-cuda": row(
        "nvcc", "a.cu",
        PYTHON + "auto state() -> PyThreadState*;\nlong id() { return state()->thread_id; }",
    ),
    **{
        f"kernel-for-binding-{compiler}": row(compiler, "a.cu", PYTHON + """
template <int N> KERNEL void fill(int* out) { *out = N; }
template <int N> void start(int* out) { fill<N> START(out); }
template <int N> void through(int* out) { start<N>(out); }
void bind(int* out) { through<sizeof(PyTypeObject)>(out); }""")
        for compiler in ("nvcc", "hip")
    },
}  # fmt: skip
FREE_THREADS = {
    "goes-down-to": row("nvcc", "a.cu", PYTHON + """
const int N = sizeof(PyObject) / 4;
KERNEL void k(int* out, int i) { while (i --> N) out[i] = 0; }"""),
}  # fmt: skip
GROUPS = {
    "edit": (EDITS, "3.12", "3.12"),
    "3.12": (NEWER_PYTHON, "3.11", "3.12"),
    "3.13t": (FREE_THREADS, "3.13", "3.13t"),
}


def stale_among(trial, rows, first, second, *arguments):
    """Those whose second object is not the plain compiler's."""
    old = trial.build({name: pair[0] for name, pair in rows.items()}, first, *arguments)
    new = trial.build({name: pair[1] for name, pair in rows.items()}, second, *arguments)
    for name in rows:
        assert behaviour_of(old[f"{name}.plain"]) != behaviour_of(new[f"{name}.plain"]), name
    return [n for n in rows if behaviour_of(new[f"{n}.ours"]) != behaviour_of(new[f"{n}.plain"])]


@pytest.fixture(scope="module")
def stale(shared):
    need("bwrap", "micromamba")
    with open_folder() as folder:
        project = Project(folder)
        project.env["WHEELGRID_STORE"] = os.environ["TESTS_COMMON_STORE"]
        yield functools.cache(lambda group: stale_among(Trial(project), *GROUPS[group]))


@pytest.mark.xdist_group("stale")
@pytest.mark.parametrize(
    ("group", "name"), [(group, name) for group, (rows, _, _) in GROUPS.items() for name in rows]
)
def test_an_object_follows_all_that_the_compiler_reads(stale, group, name):
    assert name not in stale(group)


def on_the_host_alone(conda):
    trial = Trial(conda, with_toolkits=False)
    return trial, {name: pair for name, pair in EDITS.items() if pair[0].compiler == "gcc"}


@pytest.mark.parametrize("place", ["podman", "docker", "cross"])
def test_it_holds_and_still_caches_in_other_places(request, conda, place):
    options = ["--set=build.arch=aarch64"]
    if place != "cross":
        request.getfixturevalue(place)
        options = ["--engine", place, f"--set=build.image={BASE_IMAGE}"]
        options += ["--set=build.toolchain=conda"]
    trial, rows = on_the_host_alone(conda)
    assert stale_among(trial, rows, "3.12", "3.12", *options) == []
    del rows["stream"], rows["precompiled"]  # gcc makes other bytes of that each time.
    trial.build({name: pair[0] for name, pair in rows.items()}, "3.12", *options)
    assert trial.compiles["hits"] == len(rows)


REFUSE = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, CALL, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &filter)) return 1;
  execvp(words[1], words + 1);
}
"""


@pytest.mark.parametrize("call", ["SYS_ptrace", "SYS_prctl"])
def test_where_the_kernel_gives_no_help_nothing_is_stored_and_the_bytes_are_the_same(conda, call):
    trial, rows = on_the_host_alone(conda)
    program = conda.folder / "refuse"
    output("gcc", "-static", f"-DCALL={call}", "-xc", "-", "-o", program, input=REFUSE)
    matrix = (conda.folder / "wheelgrid.toml").read_text()
    conda.matrix(matrix.replace("-P2 sh", "-P2 ./refuse sh"))
    assert stale_among(trial, rows, "3.12", "3.12") == []
    del rows["stream"]
    programs = {name: pair[1] for name, pair in rows.items()}
    unwatched = trial.build(programs, "3.12")
    assert trial.compiles["uncached"] == len(rows)
    assert {file["reason"] for file in trial.compiles["files"]} == {
        "the kernel lets nothing watch it here"
    }
    conda.matrix(matrix)
    assert trial.build(programs, "3.12") == unwatched


@pytest.mark.parametrize("flags", ["", "-Btools"])
def test_a_variable_of_the_build_costs_no_compile_unless_its_own_program_runs(conda, flags):
    # With -B, gcc runs this in the place of its assembler.
    conda.write("tools/as", '#!/bin/sh\nexec as --defsym V=${VERSION:-0} "$@"\n')
    (conda.folder / "tools/as").chmod(0o755)
    conda.write("a.c", 'asm(".long V");')
    conda.matrix(
        f"build = {{ command = 'cc {flags} -c a.c -o $WHEELGRID_OUT/a.o', outputs = '*' }}"
    )
    old, new = (conda.build_one(f"--set=build.env.VERSION={n}") for n in (1, 2))
    assert new["compiler_cache"]["hits"] == (not flags)
    assert (old["artifacts"][0]["sha256"] == new["artifacts"][0]["sha256"]) == (not flags)


def test_a_build_writes_nothing_that_another_project_reads(conda):
    conda.write("a.c", "int a;")
    conda.matrix("""
        [build]
        command = '''
          cc -c a.c -o $WHEELGRID_OUT/a.o
          for folder in /opt/wheelgrid/*/; do
            if [ -e $folder/planted ]; then echo "found in $folder"; fi
            touch $folder/planted 2>/dev/null || true
          done'''
        outputs = "a.o"
    """)

    def finds_what_was_left(folder):
        conda.folder = folder
        cell = conda.build_one("--force")
        found = "found in" in conda.run("logs", cell["name"])
        assert cell["compiler_cache"]["hits"] == found
        return found

    first = conda.folder
    other = conda.on_another_machine().folder
    conda.commit()
    output("git", "-C", first, "remote", "add", "origin", f"https://token@host.invalid{first}")
    output("git", "clone", first, conda.top / "clone")
    output(
        "git",
        "-C",
        conda.top / "clone",
        "remote",
        "set-url",
        "origin",
        f"https://host.invalid{first}",
    )
    folders = [first, other, conda.top / "clone"]
    assert [finds_what_was_left(folder) for folder in folders] == [False, False, True]
