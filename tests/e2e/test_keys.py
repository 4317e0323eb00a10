"""What changes a key and what does not, and how `explain` names it."""

import os
import time

import pytest

from support import BASE_IMAGE, output, publish_helper

MATRIX = """
    [matrix]
    n = [1, 2]
    [build]
    env = { N = "${{ n }}", A = "a" }
    before = "true"
"""


def changes(project, *arguments):
    """Kind and name of each change that would make the first cell run again."""
    cell = project.json("explain", *arguments)["cells"][0]
    found = {(c["kind"], c["name"]) for job in cell["jobs"] for c in job["changes"]}
    assert cell["state"] == ("to-run" if found else "cached")
    return found


def test_explain_names_the_files(quick):
    quick.matrix("")
    for name in ("edited", "removed", "made-executable"):
        quick.write(name, "old")
    quick.build()
    quick.write("edited", "new")
    quick.write("added", "")
    (quick.folder / "removed").unlink()
    (quick.folder / "made-executable").chmod(0o755)
    names = ("added", "edited", "made-executable", "removed")
    assert changes(quick) == {("file", name) for name in names}
    assert "file edited: edited\n" in quick.run("explain", "default")


def test_an_edit_that_keeps_size_and_time_is_seen(quick):
    quick.matrix("")
    quick.write("kernel.cu", "old")
    time.sleep(3.1)  # Only then is its digest remembered.
    quick.build()
    before = (quick.folder / "kernel.cu").stat()
    quick.write("kernel.cu", "new")
    os.utime(quick.folder / "kernel.cu", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changes(quick) == {("file", "kernel.cu")}


def test_toolchains_and_requirements_are_in_the_key_as_locked(conda, served):
    index, url = served
    publish_helper(index, "1.0")
    conda.matrix(f"build = {{ index-url = '{url}', requires = 'helper' }}")
    conda.build()
    publish_helper(index, "2.0")
    assert changes(conda) == set()
    assert ("package", "python/python") in changes(conda, "--set", "build.python=3.11")
    assert ("package", "compiler/clangxx") in changes(conda, "--set", "build.compiler=clang")
    assert ("requirement", "helper") in changes(conda, "--refresh")
    assert "helper==1.0 -> helper==2.0" in conda.run("explain")


def test_the_image_is_in_the_key_by_its_digest(conda, podman):
    tag = f"localhost/wheelgrid/{conda.top.name.lower().replace('_', '0')}x"
    podman("manylinux")
    output("podman", "tag", BASE_IMAGE, tag)
    try:
        conda.matrix(f"build.image = '{tag}'")
        conda.build()
        output("podman", "tag", "localhost/wheelgrid/manylinux", tag)
        assert changes(conda) == set()
        assert ("image", "id") in changes(conda, "--refresh")
    finally:
        output("podman", "untag", tag, tag)


@pytest.mark.parametrize(("newest_for", "warns"), [("py3", False), ("py312", True)])
def test_all_pythons_get_one_torch_or_a_warning(conda, served, newest_for, warns):
    index, url = served
    publish_helper(index, "1.0", "torch", "cp311-none-any" if warns else "py3-none-any")
    conda.matrix(f"""
        matrix.python = ["3.11", "3.12"]
        [build]
        index-url = '{url}'
        requires = 'torch'
        before = 'python -m torch'
        env.FOR_PYTHON = '${{{{ python }}}}'
    """)
    conda.build("3.11")
    publish_helper(index, "2.0", "torch", f"{newest_for}-none-any")
    conda.build()
    assert ("gets torch==2.0, and other cells torch==1.0" in conda.stderr) == warns
    assert f"torch {2 if warns else 1}.0" in conda.run("logs", "3.12")
