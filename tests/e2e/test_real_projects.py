"""Source distributions from PyPI that nobody here wrote, unchanged."""

import html
import os
import re
import urllib.parse
import urllib.request

import pytest
from pip._internal.models.index import PyPI

import wheels
from support import output


def fetch_sdist(project, name, file):
    """Not `pip download`, which runs setup.py, and so would need torch here."""
    page = f"{os.environ.get('PIP_INDEX_URL', PyPI.simple_url).rstrip('/')}/{name}/"
    links = re.findall(r'href="([^"#]+)', urllib.request.urlopen(page).read().decode())
    (link,) = {link for link in links if link.endswith("/" + file)}
    urllib.request.urlretrieve(
        urllib.parse.urljoin(page, html.unescape(link)), project.folder / file
    )


def test_kiwisolver(conda, conda_prefix):
    fetch_sdist(conda, "kiwisolver", "kiwisolver-1.4.8.tar.gz")
    conda.matrix("project.source = 'kiwisolver-1.4.8.tar.gz'")
    folder = wheels.unpack(conda.build_one(), conda.top)
    wheels.assert_fit_for_manylinux(wheels.library_in(folder))
    solve = """
import kiwisolver as k
x, solver = k.Variable("x"), k.Solver()
solver.addConstraint(2 * x + 1 == 7)
solver.updateVariables()
print(x.value())
"""
    python = conda_prefix("python=3.12", "pip") / "bin/python"
    assert output(python, "-c", solve, cwd=folder) == "3.0\n"


@pytest.mark.slow
def test_torch_scatter(conda, conda_prefix):
    fetch_sdist(conda, "torch-scatter", "torch_scatter-2.1.2.tar.gz")
    conda.matrix("""
        project.source = "torch_scatter-2.1.2.tar.gz"
        matrix.accel = ["cu124"]
        [build]
        requires = ["torch==2.6.0", "numpy"]
        gpu-archs = ["8.0"]
        after = '''
          cd /tmp && pip install --no-deps --no-index "$WHEELGRID_OUT"/*.whl
          python -c "import torch, torch_scatter as s
        print(s.scatter_add(torch.tensor([1, 2, 3]), torch.tensor([0, 1, 0])))"
        '''
    """)
    cell = conda.build_one()
    folder = wheels.unpack(cell, conda.top)
    shown = conda.json("artifacts", "show", cell["artifacts"][0]["sha256"])
    assert shown["audit"]["torch"] == "2.6.0 pre-cxx11"
    assert "tensor([4, 2])" in conda.run("logs", "cu124")
    library = folder / "torch_scatter/_scatter_cuda.so"
    assert wheels.cuda_targets(library, conda_prefix) == {"sm_80"}
    wheels.assert_fit_for_manylinux(library)
