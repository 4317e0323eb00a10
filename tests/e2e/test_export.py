"""Runs on their way between stores."""

import io
import json
import random
import subprocess
import tarfile
from hashlib import sha256

import pytest

from indexes import contents, listed
from support import digests, need, statuses


@pytest.fixture
def exported(release):
    release.report = release.build()
    release.archive = release.top / "run.tar.zst"
    release.run("artifacts", "export", "--to", release.archive)
    return release


def test_a_run_arrives_whole_and_a_second_import_changes_nothing(exported):
    other = exported.on_another_machine()
    run = exported.report["run"]
    assert other.json("artifacts", "import", exported.archive)["runs"] == [run]
    views = [("runs",), ("logs", "a", "--run", run), ("artifacts", "list")]
    before = [other.json(*view) for view in views]
    assert other.json("artifacts", "import", exported.archive)["files"] == 0
    assert [other.json(*view) for view in views] == before
    assert before[:2] == [exported.json(*view) for view in views[:2]]
    here, there = (p.json("artifacts", "show", "a")["provenance"] for p in (exported, other))
    assert here == there and other.json("artifacts", "verify")["ok"]

    other.run("publish", run, "--to", exported.site)
    assert listed(exported.site / "nightly/a/tiny")
    again = other.build()
    assert again["status"] == "cached" and digests(again) == digests(exported.report)
    assert statuses(other.json("rebuild", run, "a")) == {"a": "built"}


def test_pieces_join_in_any_order_and_the_later_result_stands(exported):
    run = exported.report["run"]
    pieces, rebuilt = [exported.archive], {}
    for cell in "ab":
        worker = exported.on_another_machine(cell)
        worker.run("artifacts", "import", exported.archive)
        rebuilt.update(digests(worker.json("rebuild", run, cell)))
        pieces.append(exported.top / f"{cell}.tar.zst")
        worker.run("artifacts", "export", "--since", exported.archive, "--to", pieces[-1])

    first = exported.on_another_machine("first")
    first.run("artifacts", "import", pieces[1], code=1)
    assert "builds on an archive that is not here" in first.stderr
    second = exported.on_another_machine("second")
    first.run("artifacts", "import", *pieces)
    for piece in [pieces[0], pieces[2], pieces[1], pieces[0]]:
        second.run("artifacts", "import", piece)
    for joined in (first, second):
        assert digests(joined.json("report", run)) == rebuilt != digests(exported.report)
        assert len(joined.json("artifacts", "list")["artifacts"]) == 4


def repack(archive, edit):
    """The same archive, uncompressed, after `edit` has had its entries."""
    need("zstd")
    plain = subprocess.run(["zstd", "-dc", archive], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
        entries = {entry.name: tar.extractfile(entry).read() for entry in tar}
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w") as tar:
        for name, data in edit(entries).items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return result.getvalue()


def edit_index(change):
    def edit(entries):
        index = json.loads(entries.pop(next(iter(entries))))
        change(index)
        text = json.dumps(index).encode()
        return {f"run/{sha256(text).hexdigest()}": text, **entries}

    return edit


def test_a_damaged_archive_is_refused_whole(exported):
    whole = exported.archive.read_bytes()
    places = random.Random(1).sample(range(len(whole) // 2, len(whole) - 200), 3)
    faulty = [(whole[: len(whole) // 2], ""), (b"", ""), (b"hello", "")]
    faulty += [(whole[:at] + bytes(64) + whole[at + 64 :], "") for at in places]
    edits = {
        "cut short": lambda entries: dict(list(entries.items())[:-1]),
        "is damaged": lambda entries: {**entries, list(entries)[-1]: b"other"},
        "a newer wheelgrid": edit_index(lambda index: index.update(format=999)),
        "cannot be a file's": edit_index(lambda i: i["tables"]["artifacts"][0].update(file="../x")),
    }
    faulty += [(repack(exported.archive, edit), said) for said, edit in edits.items()]
    other = exported.on_another_machine()
    other.run("artifacts", "gc")
    before = contents(exported.top / "elsewhere/store")
    for data, said in faulty:
        (exported.top / "z.tar.zst").write_bytes(data)
        other.run("artifacts", "import", exported.archive, exported.top / "z.tar.zst", code=1)
        assert "z.tar.zst" in other.stderr and said in other.stderr
        assert contents(exported.top / "elsewhere/store") == before
