"""What jobs get installed: as a user would have it, by their own compiler, and whole."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from support import HOST_PYTHON, output, publish_helper
from tiny_backend import wheel_files, write_zip

# Like setuptools, it reuses what an earlier build left beside its source.
COMPILING_BACKEND = """
import os, subprocess
from tiny_backend import wheel_files, write_zip

def build_wheel(folder, settings=None, metadata=None):
    if not os.path.exists("built"):
        subprocess.run(f"{os.environ['CC']} --version >built", shell=True, check=True)
    name = "native-1.0-py3-none-any.whl"
    files = {"native.py": f"print('native by', {open('built').readline()!r})".encode()}
    write_zip(os.path.join(folder, name), wheel_files(name, files))
    return name
"""


def test_each_compiler_builds_its_own_requirement_from_an_sdist(conda, served):
    index, url = served
    source = conda.top / "native-1.0"
    source.mkdir()
    shutil.copy(Path(__file__).with_name("tiny_backend.py"), source)
    shutil.copy(conda.folder / "pyproject.toml", source)
    (source / "backend.py").write_text(COMPILING_BACKEND)
    (index / "native").mkdir()
    with tarfile.open(index / "native/native-1.0.tar.gz", "w:gz") as sdist:
        sdist.add(source, source.name)
    conda.matrix(f"""
        matrix.compiler = ["gcc", "clang"]
        build = {{ requires = "native", index-url = "{url}", before = "python -m native" }}
    """)
    for compiler in ("gcc", "clang"):
        conda.build(compiler)
        assert compiler in conda.run("logs", compiler).split("native by")[1].splitlines()[0]


def test_what_gcc_reads_does_not_depend_on_when_a_header_was_installed(conda, served):
    index, url = served
    name = "twins-1.0-py3-none-any.whl"
    files = {f"twins/{twin}.h": b"#pragma once\nint twin;\n" for twin in "ab"}
    (index / "twins").mkdir()
    write_zip(index / "twins" / name, wheel_files(name, files))
    conda.write("both.c", "#include <a.h>\n#include <b.h>\n")
    conda.matrix(f"""
        [build]
        requires = "twins"
        index-url = "{url}"
        before = '''
          twins=$(python -c "import twins; print(*twins.__path__)")
          test $(gcc -E -I$twins both.c | grep -c "int twin") = 2'''
        [test]
        requires = "twins"
        index-url = "{url}"
        command = "true"
    """)
    for _ in range(2):
        assert conda.build_one("--force")["status"] == "built"
        assert "damaged" not in conda.stderr


def test_the_installer_reads_the_markers(conda, served):
    index, url = served
    needs = {
        "either": "extra == 'a' or extra == 'b'",
        "reversed": "'b' == extra",
        "nested": "extra == 'c'",
        "other": "extra == 'a'",
        "elsewhere": "extra == 'b' and sys_platform == 'win32'",
        "anyway": "extra == 'a' or sys_platform == 'linux'",
    }
    headers = [f"Provides-Extra: {extra}" for extra in "abc"]
    headers += [f"Requires-Dist: {name}; {marker}" for name, marker in needs.items()]
    headers += ["Requires-Dist: tiny[c]; extra == 'b'", "Requires-Dist: plugin"]
    for name in needs:
        publish_helper(index, "1.0", name)
    # It needs the wheel under test, which no index has.
    (index / "plugin").mkdir()
    name = "plugin-1.0-py3-none-any.whl"
    write_zip(index / "plugin" / name, wheel_files(name, {}, "Requires-Dist: tiny\n"))
    text = "".join(f"{header}\n" for header in headers)
    conda.matrix(f"""
        build.env.WHEEL_HEADERS = {json.dumps(text)}
        [test]
        index-url = "{url}"
        requires = ["tiny[b]"]
        command = "for name in {" ".join(needs)}; do python -m $name || true; done"
    """)
    conda.build()
    log = conda.run("logs", "default")
    assert [n for n in needs if f"\n{n} 1.0" in log] == ["either", "reversed", "nested", "anyway"]
    shutil.rmtree(index)
    assert conda.build_one("--force")["test_status"] == "passed", "a new wheel needs no index"


@pytest.mark.parametrize("engine", ["sandbox", "host"])
def test_a_library_finds_a_dependency_beside_it_as_it_does_for_a_user(quick, served, engine):
    index, url = served
    library = quick.folder / "libcudart.so.12"
    code = "char large[2 << 20] = {1}; int answer(void) { return 42; }"
    output(
        "cc",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        f"-Wl,-soname,{library.name}",
        "-o",
        library,
        input=code,
    )
    name = "runtime-1.0-py3-none-any.whl"
    files = {
        f"nvidia/cuda_runtime/lib/{library.name}": library.read_bytes(),
        "runtime-1.0.data/data/share/table": b"",
        "runtime-1.0.data/scripts/runtime-tool": b"#!python\nimport tiny_origin",
        "runtime.py": b"",
    }
    (index / "runtime").mkdir()
    write_zip(index / "runtime" / name, wheel_files(name, files))
    quick.write("f.c", "int answer(void); int f(void) { return answer(); }")
    quick.write(
        "check.py",
        """
        import ctypes, os, sys, runtime, tiny_origin
        site = os.path.dirname(tiny_origin.__file__)
        assert ctypes.CDLL(site + "/tiny/f.so").f() == 42
        assert os.path.exists(sys.prefix + "/share/table")
        assert os.path.getsize(runtime.__file__) == 0, "an earlier test has changed it"
        open(runtime.__file__, "w").write("changed = True")
    """,
    )
    quick.matrix(f"""
        audit.skip = "gpu-runtime"
        [build]
        env.WHEEL_HEADERS = "Requires-Dist: runtime\\n"
        env.RPATH = "-Wl,-rpath,$ORIGIN/../nvidia/cuda_runtime/lib"
        before = 'cc -shared -fPIC f.c {library.name} "$RPATH" -o f.so'
        [test]
        index-url = "{url}"
        command = 'runtime-tool; python "$WHEELGRID_PROJECT/check.py"'
    """)
    for _ in range(2):
        assert quick.build_one("--engine", engine, "--force")["test_status"] == "passed"


def test_a_damaged_toolchain_or_requirement_is_noticed_and_installed_again(quick, served):
    index, url = served
    publish_helper(index, "1.0")
    quick.cache = quick.top / "cache"
    quick.options = []
    quick.matrix(f"""
        [build]
        python = "{HOST_PYTHON}"
        toolchain = "system"
        ccache = false
        requires = "helper"
        index-url = "{url}"
        before = "python -m helper"
    """)
    quick.build()
    (program,) = quick.cache.glob("toolchains/uv-*/bin/uv")
    (module,) = quick.cache.glob("requirements/*/helper.py")
    program.unlink()
    module.write_text("print('damaged')")  # In place, and so among uv's downloads too.
    said = quick.run("doctor")
    assert "damaged" in said and program.parents[1].name in said
    quick.build("--force")
    assert "installed again" in quick.stderr and "helper 1.0" in quick.run("logs", "default")
    assert "damaged" not in quick.run("doctor")
