"""Source distributions from PyPI that nobody here wrote, unchanged."""

import html
import os
import re
import urllib.parse
import urllib.request

import pytest
from pip._internal.models.index import PyPI

import wheels


def fetch_sdist(project, name, file):
    """Not `pip download`, which runs setup.py, and so would need torch here."""
    page = f"{os.environ.get('PIP_INDEX_URL', PyPI.simple_url).rstrip('/')}/{name}/"
    links = re.findall(r'href="([^"#]+)', urllib.request.urlopen(page).read().decode())
    (link,) = {link for link in links if link.endswith("/" + file)}
    urllib.request.urlretrieve(
        urllib.parse.urljoin(page, html.unescape(link)), project.folder / file
    )


def build_from_init(project, name, file, *options):
    """The cell for Python 3.12 of what `init` writes. Its test imports the wheel."""
    fetch_sdist(project, name, file)
    project.run("init", file)
    cell = project.build_one("--only", "python=3.12", *options)
    assert cell["test_status"] == "passed"
    return cell


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "version", "use"),
    [
        (
            "markupsafe",
            "3.0.2",
            "from markupsafe._speedups import _escape_inner as e; assert e('<') == '&lt;'",
        ),
        slow(
            "ujson",
            "5.10.0",
            "import ujson as j; assert j.loads('[1]') == [1] and j.__version__ == '5.10.0'",
        ),
        slow(
            "kiwisolver",
            "1.4.8",
            "import kiwisolver as k; x, s = k.Variable(), k.Solver(); "
            "s.addConstraint(2 * x == 6); s.updateVariables(); assert x.value() == 3",
        ),
        slow(
            "contourpy",
            "1.3.2",
            "import contourpy as c; assert c.contour_generator(z=[[0, 1], [0, 1]]).lines(0.5)",
        ),
    ],
    ids=["markupsafe", "ujson", "kiwisolver", "contourpy"],
)
def test_a_cpu_project_builds_from_init_alone(conda, name, version, use):
    build_from_init(conda, name, f"{name}-{version}.tar.gz")
    cell = conda.build_one("--only", "python=3.12", "--set", f'test.command=python -c "{use}"')
    assert (cell["build_status"], cell["test_status"]) == ("cached", "passed")


ONE_GPU_TARGET = ["--only", "accel=cu126", "--set", "build.gpu-archs=8.0"]


@pytest.mark.slow
def test_lightgbm(conda, conda_prefix):
    # It has its own list of ten targets.
    narrow = "sed -i 's/list(POP_BACK CUDA_ARCHS/set(CUDA_ARCHS 80)\\n&/' CMakeLists.txt"
    options = ["--set", f"build.before={narrow}"]
    cell = build_from_init(conda, "lightgbm", "lightgbm-4.6.0.tar.gz", *ONE_GPU_TARGET, *options)
    library = wheels.unpack(cell, conda.top) / "lightgbm/lib/lib_lightgbm.so"
    assert "sm_80" in wheels.cuda_targets(library, conda_prefix)


@pytest.mark.slow
def test_torch_scatter(conda, conda_prefix):
    use = "import torch as t, torch_scatter as s; "
    use += "assert s.scatter_add(t.tensor([1, 2, 3]), t.tensor([0, 1, 0])).tolist() == [4, 2]"
    cell = build_from_init(conda, "torch-scatter", "torch_scatter-2.1.2.tar.gz", *ONE_GPU_TARGET)
    conda.build(
        "--only", "python=3.12", *ONE_GPU_TARGET, "--set", f'test.command=python -c "{use}"'
    )
    library = wheels.unpack(cell, conda.top) / "torch_scatter/_scatter_cuda.so"
    assert wheels.cuda_targets(library, conda_prefix) == {"sm_80"}
    wheels.assert_fit_for_manylinux(library)
