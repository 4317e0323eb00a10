"""A registry that is lost or out of date, a disk that is full, and a store of two users."""

import os
import shutil
from pathlib import Path

import pytest

from indexes import contents
from support import STRANGER, need_root, output, wheel_of

GC = ["artifacts", "gc", "--max-size", "1B"]
VERIFY = ["artifacts", "verify"]


@pytest.fixture
def stored(quick):
    quick.matrix("matrix.n = 'a'")
    quick.cache = quick.top / "cache"
    quick.wheel = wheel_of(quick.build_one())
    quick.registry = quick.top / "store/registry.sqlite"
    return quick


def assert_refused(project, state):
    blobs = contents(project.top / "store/blobs")
    for command in (GC, VERIFY):
        said = project.error(*command)
        assert state in said and "put back" in said
    assert contents(project.top / "store/blobs") == blobs


def test_a_registry_from_an_old_backup_deletes_nothing_until_it_is_trusted(stored):
    backup = stored.registry.read_bytes()
    stored.run("artifacts", "pin", "a")
    stored.registry.write_bytes(backup)
    assert_refused(stored, "older")
    checks = stored.json("doctor", *stored.options)["machine"]
    assert not next(check for check in checks if check["name"] == "store")["ok"]
    stored.run("artifacts", "gc", "--trust-registry", "--dry-run")
    assert_refused(stored, "older")
    stored.run("artifacts", "gc", "--trust-registry")
    assert stored.json(*VERIFY)["ok"] and Path(stored.wheel["path"]).exists()


def test_gc_frees_space_on_a_disk_that_is_wholly_full(quick):
    need_root()
    disk = quick.top / "disk"
    disk.mkdir()
    output("mount", "-t", "tmpfs", "-o", "size=8m", "none", disk)
    try:
        quick.env.update(WHEELGRID_STORE=str(disk / "store"), TMPDIR=str(disk))
        quick.cache = disk / "cache"
        quick.matrix("""
            build = { command = 'head -c 1M /dev/urandom >$WHEELGRID_OUT/big', outputs = 'big' }
        """)
        pinned, garbage = (wheel_of(quick.build_one("--force")) for _ in range(2))
        quick.run("artifacts", "pin", pinned["sha256"])
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(8 << 20))
        assert shutil.disk_usage(disk).free == 0
        assert [file["sha256"] for file in quick.json(*GC)["artifacts"]] == [garbage["sha256"]]
        assert shutil.disk_usage(disk).free > 900_000 and Path(pinned["path"]).exists()
        assert quick.json(*VERIFY)["ok"]
    finally:
        output("umount", disk)


def test_two_users_share_a_store_as_their_umask_allows(quick):
    quick.matrix("matrix.n = 'a'")
    quick.become_stranger()
    store = quick.top / "store"
    store.mkdir()
    os.chown(store, 0, STRANGER + 9)
    store.chmod(0o2775)
    quick.user = None
    for user, status in ((STRANGER, "built"), (STRANGER + 1, "cached")):
        home = quick.top / str(user)
        home.mkdir()
        os.chown(home, user, user)
        quick.cache = home / "cache"
        quick.prefix = ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={STRANGER + 9}"]
        quick.prefix += ["sh", "-c", 'umask 002; exec "$@"', "sh"]
        assert quick.build("--out", home / "out")["status"] == status
        quick.build("--out", home / "out", "--set", f"build.env.USER={user}")
    assert len(quick.json(*GC)["artifacts"]) == 3
