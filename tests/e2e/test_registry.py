"""The store and the output folder, through the commands that read them."""

import hashlib
from pathlib import Path

import pytest

from support import need_root, output, statuses


@pytest.fixture
def built(quick):
    """Two cells whose wheels have one name and different bytes."""
    quick.matrix("""
        matrix.n = ["a", "b"]
        cell.artifact = "label-${{ n }}"
        build.env.N = "${{ n }}"
    """)
    return [cell["artifacts"][0] for cell in quick.build()["cells"]]


def test_same_named_wheels_live_side_by_side(quick, built):
    a, b = built
    assert a["file"] == b["file"] and a["sha256"] != b["sha256"]
    quick.build()
    assert len(quick.json("artifacts", "list")["artifacts"]) == 2, "a cached run adds no file"
    assert quick.json("artifacts", "list", "--run", a["run"])["artifacts"] == built
    for artifact in built:
        data = Path(artifact["path"]).read_bytes()
        assert (hashlib.sha256(data).hexdigest(), len(data)) == (
            artifact["sha256"],
            artifact["size"],
        )
        folder = quick.folder / "wheelhouse" / artifact["cell"]
        assert (folder / "SHA256SUMS").read_text() == f"{artifact['sha256']}  {artifact['file']}\n"
    assert output("sha256sum", "-c", "SHA256SUMS", cwd=quick.folder / "wheelhouse").count("OK") == 2


def test_get_never_guesses_or_overwrites(quick, built):
    a, b = built
    quick.run("artifacts", "get", a["file"], code=2)
    assert "different files" in quick.stderr
    quick.run("artifacts", "get", a["sha256"][:8], "--out", "got")
    quick.run("artifacts", "get", "label-b", "--out", "got", code=2)
    assert (quick.folder / "got" / a["file"]).read_bytes() == Path(a["path"]).read_bytes()
    quick.run("artifacts", "get", "b", "--out", "got", "--force")
    assert (quick.folder / "got" / a["file"]).read_bytes() == Path(b["path"]).read_bytes()


def test_show_gives_the_full_inputs(quick, built):
    build = quick.json("artifacts", "show", "b")["build"]
    assert build["manifest"]["recipe"]["env"] == {"N": "b"}
    assert str(quick.top) not in str(build["manifest"])
    assert build["impure"] and "python" in build["environment"]["system_tools"]
    assert Path(build["snapshot"]).is_file()
    assert build["key"] in quick.run("artifacts", "show", "b")


def test_a_damaged_file_is_reported_never_served_and_built_again(quick, built):
    assert quick.json("artifacts", "verify")["ok"]
    blob = Path(built[0]["path"])
    blob.chmod(0o644)
    blob.write_bytes(b"PK\3\4 rot")
    (problem,) = quick.json("artifacts", "verify", code=1)["problems"]
    assert (problem["problem"], problem["artifacts"]) == ("damaged", ["a/" + built[0]["file"]])
    quick.run("artifacts", "get", "a", code=1)
    assert statuses(quick.build()) == {"a": "built", "b": "cached"}


def test_a_store_that_is_read_only_can_be_read(quick, built):
    quick.become_stranger()
    output("chown", "-R", "0:0", quick.top / "store")
    assert len(quick.json("artifacts", "list")["artifacts"]) == 2
    quick.build(code=1)
    assert "cannot write the store" in quick.stderr


def test_a_full_store_registers_no_truncated_file(quick):
    need_root()
    store = quick.top / "store"
    store.mkdir()
    mount = (
        'mount -t tmpfs -o size=2m none "$0"; "$@"; code=$?; "$1" artifacts verify >&2; exit $code'
    )
    quick.prefix = ["unshare", "--mount", "sh", "-c", mount, store]
    quick.matrix(
        "build = { command = 'head -c 4M /dev/zero >$WHEELGRID_OUT/big', outputs = 'big' }"
    )
    cell = quick.build_one(code=1)
    assert cell["reason"] == "disk-full" and str(store) in cell["message"]
    assert cell["artifacts"] == [] and " 0 bad" in quick.stderr
