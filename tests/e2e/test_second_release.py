"""A store, an archive and an index that 82d77aa wrote, with signatures and variants."""

import json
import shutil

import pytest

from indexes import contents, listed
from support import HOST_PYTHON, ROOT, digests, wheel_of


@pytest.mark.parametrize("source", ["store", "archive"])
def test_its_runs_are_shown_promoted_and_rebuilt(quick, source):
    shutil.unpack_archive(ROOT / "tests/store/releases/82d77aa.tar.xz", quick.top)
    expected = json.loads((quick.top / "expected.json").read_text())
    project, run, site = quick, expected["run"], quick.top / "site"
    if source == "archive":
        project = quick.on_another_machine()
        project.run("artifacts", "import", quick.top / "run.tar.zst")
    assert digests(project.json("report", run)) == digests(expected)

    before = contents(site)
    assert project.json("publish", run, "--to", site)["changes"] == []
    assert contents(site) == before
    project.run("promote", "1.0", "--to", site)
    variant = site / "release/variants/tiny/tiny-1.0-py3-none-any-cu130.whl"
    assert variant.name in listed(variant.parent)
    project.run("verify", variant, "--key", quick.top / "key.pub")

    (cell,) = project.json("rebuild", run, "cpu", f"--set=build.python={HOST_PYTHON}")["cells"]
    assert wheel_of(cell)["file"] == "tiny-1.0+cpu-1-py3-none-any.whl"
    assert project.json("artifacts", "verify")["ok"]
