"""Each folder of src/ is a library with tests of its own, which sees only those below it."""

import json
import shlex
import subprocess

import pytest

from support import ROOT


def compiles(library, header):
    """Whether the library's own command accepts an include of `header`."""
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    entry = next(e for e in entries if f"/wheelgrid_{library}_own.dir/" in e["command"])
    words = shlex.split(entry["command"])
    command = [*words[: words.index("-o")], "-E", "-xc++", "-"]
    source = f'#include "{header}"'.encode()
    return subprocess.run(command, input=source, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("library", "below", "forbidden"),
    [
        ("model", "base/text.hpp", "store/store.hpp"),
        ("agent", "base/text.hpp", "util/process.hpp"),
        ("matrix", "model/cell.hpp", "job/engine/engine.hpp"),
        ("run", "job/steps/step.hpp", "publish/publish.hpp"),
    ],
)
def test_a_wrong_include_does_not_compile(library, below, forbidden):
    assert (ROOT / "src" / forbidden).is_file()
    assert compiles(library, below) and not compiles(library, forbidden)


def test_no_include_climbs_out_of_its_folder():
    assert [f for f in (ROOT / "src").rglob("*.[ch]pp") if '#include "..' in f.read_text()] == []


def test_every_library_has_unit_tests():
    libraries = [folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()]
    assert [name for name in libraries if not any(ROOT.glob(f"tests/{name}/**/*_test.cpp"))] == []
