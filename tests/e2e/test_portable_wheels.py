"""One build serves every Python that can load its wheel."""

import pytest

from support import wheel_of

MODULE = """
    #include <Python.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "stable"};
    PyMODINIT_FUNC PyInit_stable(void) { return PyModuleDef_Init(&definition); }
"""
SETUP = """
    import sys
    from setuptools import Extension, setup
    limited = sys.version_info >= (3, 12)
    macros = [("Py_LIMITED_API", "0x030c0000")] if limited else []
    setup(
        name="stable",
        version="1",
        ext_modules=[Extension("stable", ["m.c"], define_macros=macros, py_limited_api=limited)],
        options={"bdist_wheel": {"py_limited_api": "cp312"}} if limited else {},
    )
"""


def test_an_abi3_wheel_is_built_by_the_first_python_that_gives_one(conda):
    conda.write("m.c", MODULE)
    conda.write("setup.py", SETUP)
    conda.write("pyproject.toml", "build-system.requires = ['setuptools']")
    conda.matrix("""
        matrix.python = ["3.11", "3.12", "3.13"]
        test.command = "python -c 'import stable, sys; print(sys.version)'"
    """)
    report = conda.build()
    old, first, later = map(wheel_of, report["cells"])
    assert "-cp311-cp311-" in old["file"] and "-cp312-abi3-" in first["file"]
    assert later["sha256"] == first["sha256"]
    counts = report["compiler_cache"]
    assert counts["hits"] + counts["misses"] == 2
    assert "\n3.13." in conda.run("logs", "3.13")
    conda.run("rebuild", report["run"], "3.13", "--check")


@pytest.mark.parametrize(
    ("tag", "file"), [("py3-none", "stable.so"), ("cp311-abi3", "stable.cpython-311.so")]
)
def test_a_tag_that_promises_too_much_is_not_believed(conda, tag, file):
    conda.write("m.c", "void PyInit_stable(void) {}")
    conda.matrix(f"""
        matrix.python = ["3.11", "3.12"]
        build.before = "cc -shared -fPIC m.c -o {file}"
        audit.skip = "python-abi"
        build.env.WHEEL_NAME = "tiny-1.0-{tag}-linux_x86_64.whl"
    """)
    older, newer = map(wheel_of, conda.build()["cells"])
    assert older["sha256"] != newer["sha256"]
