"""Source distributions from PyPI that nobody here wrote, unchanged."""

import pytest

from sdists import fetch_sdist


def build_from_init(project, name, version):
    """The cell for Python 3.12 of what `init` writes. Its test imports the wheel."""
    file = fetch_sdist(name, version, project.folder)
    project.run("init", file)
    cell = project.build_one("--only", "python=3.12")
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
    build_from_init(conda, name, version)
    cell = conda.build_one("--only", "python=3.12", "--set", f'test.command=python -c "{use}"')
    assert (cell["build_status"], cell["test_status"]) == ("cached", "passed")
