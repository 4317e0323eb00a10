"""wheelgrid runs nvcc's steps itself: each once, side by side, and to the same bytes."""

import shutil
from pathlib import Path

import pytest

from support import DEMO, ROOT, output, wheel_of

KERNEL = """
    namespace { __global__ void hidden(int* out) { *out = 1; } }
    __global__ void NAME(int* out) { *out = 7; }
    int START() { hidden<<<1, 1>>>(nullptr); NAME<<<1, 1>>>(nullptr); return 100; }
"""


def targets(*numbers):
    return " ".join(f"-gencode=arch=compute_{n},code=sm_{n}" for n in numbers)


@pytest.fixture
def nvcc(conda):
    """Runs a script in a CUDA cell, and returns the reason for each of its compiles."""
    conda.write("a.cu", KERNEL)
    conda.matrix("""
        matrix.accel = "cu126"
        build = { command = "sh -e build.sh; touch $WHEELGRID_OUT/done", outputs = "*" }
    """)

    def run(script, *arguments, code=0):
        conda.write("build.sh", script)
        run.cell = conda.build_one(*arguments, code=code)
        return [(f["result"], f["reason"]) for f in run.cell["compiler_cache"]["files"]]

    return run


def test_a_change_redoes_only_its_steps(conda, nvcc):
    source = conda.folder / "a.cu"
    source.write_text(
        source.read_text()
        .replace("namespace", "namespace named")
        .replace("hidden<", "named::hidden<")
    )
    assert nvcc(f"nvcc {targets(90)} -c a.cu") == [("miss", "new or changed")]
    more = f"nvcc {targets(80, 90)} -c a.cu"
    assert nvcc(more) == [("miss", "new or changed; 3 of 7 steps were cached")]
    source.write_text(source.read_text().replace("return 100", "return 200"))
    assert nvcc(more) == [("miss", "new or changed; 3 of 7 steps were cached")]
    conda.write("unrelated.h", "")
    assert nvcc(more + " -DUNUSED -Inowhere") == [("hit", "it is the same once preprocessed")]
    assert "1 from the cache: it is the same once preprocessed (a.cu)" in conda.run("explain")


def test_what_is_not_understood_goes_to_nvcc_and_is_reported(conda, nvcc):
    script = (
        "nvcc -v -c a.cu; nvcc --keep -c a.cu; test -f a.ptx; nvcc -shared -Xcompiler=-fPIC a.cu"
    )
    assert sorted(nvcc(script)) == [
        ("miss", "left to plain nvcc because of --keep"),
        ("miss", "left to plain nvcc because of -v"),
        ("uncached", "it compiles and links in one call"),
    ]
    summary = conda.run("build", "--force")
    assert "1 not cached: it compiles and links in one call (a.cu)" in summary


def test_a_hit_of_a_whole_call_brings_back_every_file_that_it_wrote(nvcc):
    script = "nvcc --keep -c a.cu; test -s a.ptx"
    script += "; echo 'int b;' >b.c; cc --coverage -c b.c; test -s b.gcno"
    assert [result for result, _ in nvcc(script)] == ["miss", "miss"]
    assert nvcc(script, "--force") == [] and nvcc.cell["compiler_cache"]["hits"] == 2


def test_errors_warnings_and_dependencies_are_those_of_nvcc(conda, nvcc):
    conda.write("a b/my.h", "__global__ void warns() { int unused; }")
    conda.write("b.cu", '#include "a.cu"\n#include "a b/my.h"')
    script = f"""
        for nvcc in nvcc "env WHEELGRID_COMPILING=1 nvcc"; do
          $nvcc {targets(80, 90)} -MD -MF deps -c b.cu -o b.o 2>said
          grep -c '"unused" was declared' said >>counts
          tr -d '\\\\\\n' <deps | tr -s ' ' '\\n' >words
          xargs -d '\\n' realpath -m <words | sort -u | md5sum >>sums
        done
        test $(uniq counts | wc -l) = 1 && test $(uniq sums | wc -l) = 1
    """
    assert nvcc(script) == [("miss", "new or changed")]
    conda.write("unrelated.h", "")
    assert nvcc(script) == []
    assert nvcc(script.replace("-MD", "-DUNUSED -MD")) == [
        ("hit", "it is the same once preprocessed")
    ]
    conda.write("b.cu", "__global__ void wrong() { missing(); }")
    nvcc(f"nvcc {targets(80, 90)} -c b.cu", code=1)
    assert conda.run("logs", "cu126").count('identifier "missing" is undefined') == 1


def test_one_source_compiled_twice_links_with_and_without_relocatable_code(conda, nvcc):
    conda.write("main.cpp", "int one(); int two(); int main() { return one() + two() - 200; }")
    reasons = nvcc("""
        for how in -c -dc; do
          for name in one two; do
            nvcc -arch=sm_80 $how a.cu -DSTART=$name -DNAME=kernel_$name -o $name.o
          done
          nvcc -arch=sm_80 main.cpp one.o two.o -o program
          ./program
        done
    """)
    assert [result for result, _ in reasons].count("miss") == 4


@pytest.mark.parametrize(("options", "most"), [("-j 2", 2), ("-j 2 --memory 3GiB", 1)])
def test_targets_compile_side_by_side_as_far_as_the_budget_goes(conda, nvcc, options, most):
    # It stands in for the preprocessor's driver, and notes how many of its kind are running.
    conda.write(
        "spy",
        """\
        #!/bin/sh
        case "$*" in *a.cu*)
          touch running/$$; sleep 1; ls running | wc -l >>$WHEELGRID_OUT/counts; rm running/$$
        esac
        exec g++ "$@"
        """,
    )
    (conda.folder / "spy").chmod(0o755)
    script = f"mkdir running; nvcc -ccbin $PWD/spy {targets(75, 80, 90)} -c a.cu"
    nvcc(f"{script} # {options}", *options.split(), "--set", "build.memory-per-job=2GiB")
    (counts,) = (file["path"] for file in nvcc.cell["artifacts"] if file["file"] == "counts")
    assert max(map(int, Path(counts).read_text().split())) == most


@pytest.mark.parametrize(
    "kind",
    [
        "cuda",
        "hip",
        pytest.param("torch", marks=pytest.mark.slow),
    ],
)
def test_two_cold_builds_give_the_same_bytes(conda, kind):
    settings = {
        "cuda": "accel = 'cu126'\ngpu-archs = ['8.0', '9.0+PTX']",
        "hip": "accel = 'rocm6.1'\ngpu-archs = ['gfx90a', 'gfx942']\ntoolchain = 'managed'",
        "torch": "accel = 'cu124'\ngpu-archs = '8.0'\ntorch = '2.6.0'",
    }
    shutil.copytree(
        ROOT / "matrices/demo-torch" if kind == "torch" else DEMO, conda.folder / "demo"
    )
    conda.matrix(f"project.source = 'demo'\n[build]\n{settings[kind]}")
    report = conda.build("-j", "2")
    assert report["compiler_cache"]["hits"] == 0

    conda.folder = conda.folder.rename(conda.top / "another checkout")
    output("touch", *(conda.folder / "demo/src").iterdir())
    again = conda.build_one("--force", "-j", "1", "--set", "build.ccache=false")
    assert wheel_of(again)["sha256"] == wheel_of(report["cells"][0])["sha256"]
