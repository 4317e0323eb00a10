"""An index that also holds other projects, stable releases and pages written by hand."""

import json

import pytest

from indexes import contents, listed, night, publish, wheel
from support import plant
from tiny_backend import wheel_files, write_zip

ONE_FOLDER = ["--set", "release.index=all", "--set", "release.keep=2"]


@pytest.fixture(params=["folder", "remote"])
def anywhere(request, release):
    """The same, with `site` a folder or a remote, and `files` where that lies."""
    release.files = release.site
    if request.param == "remote":
        request.getfixturevalue("rclone")
        release.site = f":local:{release.site}"
    return release


def stable(release, version, project="tiny", channel="release"):
    name = f"--set=build.env.WHEEL_NAME={project}-{version}-py3-none-any.whl"
    return release.build(name, f"--set=release.channel={channel}")["run"]


@pytest.mark.parametrize("flat", [[], ["--flat"]])
def test_keep_counts_and_prunes_this_projects_nightlies_alone(release, flat):
    release.options += ONE_FOLDER
    shelf = release.site if flat else release.site / "all/tiny"
    for run in (
        stable(release, "0.9"),
        stable(release, "2.0"),
        stable(release, "1.0.dev20260101", channel="test"),
        stable(release, "0.1", project="other", channel="nightly"),
    ):
        publish(release, run, *flat)
    write_zip(shelf / wheel(10), wheel_files(wheel(10), {}))
    before = {path: data for path, data in contents(release.site).items() if ".whl" in path.name}
    for day in (21, 22, 23):
        publish(release, night(release, day), *flat)
    assert before.items() <= contents(release.site).items()
    nightlies = sorted(path.name for path in shelf.glob("tiny*dev202612*+a*.whl"))
    assert nightlies == [wheel(10), wheel(22), wheel(23)]
    assert "tiny-0.9+a" in (shelf / "index.html").read_text()


def test_a_nightly_that_somebody_has_replaced_is_not_deleted(anywhere):
    anywhere.options += ["--set", "release.keep=1"]
    publish(anywhere, night(anywhere, 21))
    check = plant(anywhere.files / "nightly", f"a/tiny/{wheel(21)}")
    assert wheel(21) in publish(anywhere, night(anywhere, 22))["warnings"][0]
    check()
    assert not list(anywhere.files.glob("nightly/b/tiny/*20261221*"))


@pytest.mark.parametrize("name", ["index.html", "index.json", "a.txt", wheel(21) + ".metadata"])
def test_a_flat_publish_replaces_nobodys_file(release, name):
    note = ["--set", "build.outputs=*.txt", "--set", 'build.after=echo >"$WHEELGRID_OUT/$V.txt"']
    night(release, 21, *note)
    check = plant(release.site, name)
    assert name in release.error("publish", "--flat", "--to", release.site)
    check()
    assert not list(release.site.glob("*.whl"))


def test_other_pages_and_projects_stay_and_stop_nothing(anywhere):
    names = ["index.html", "nightly/a/index.html", "nightly/a/tiny/notes.txt"]
    names += ["nightly/a/other/index.json", "nightly/a/other/other-3-py3-none-any.whl"]
    check = plant(anywhere.files, *names)
    publish(anywhere, night(anywhere, 21))
    anywhere.run("yank", "1.0.dev20261221", "--to", anywhere.site)
    check()
    assert listed(anywhere.files / "nightly/a/tiny") == [wheel(21)]


@pytest.mark.parametrize(
    "lost", [["index.json"], ["index.json", "index.html"], ["index.json", "withheld.json"]]
)
def test_a_yank_outlives_a_lost_page(release, lost):
    publish(release, night(release, 21))
    reason = '<a href="x">\n&amp;'
    release.run("yank", wheel(21), "--to", release.site, "--reason", reason)
    shelf = release.site / "nightly/a/tiny"

    def yanks():
        return [file["yanked"] for file in json.loads((shelf / "index.json").read_text())["files"]]

    for name in lost:
        (shelf / name).unlink()
    publish(release, night(release, 22))
    assert yanks() == [reason, False] and "data-yanked" in (shelf / "index.html").read_text()
    (shelf / "index.json").unlink()
    release.run("yank", wheel(21), "--to", release.site, "--undo")
    assert yanks() == [False, False]


def test_a_damaged_file_is_restored_from_the_store_or_named(anywhere):
    publish(anywhere, night(anywhere, 21))
    publish(anywhere, night(anywhere, 22))
    shelf = anywhere.files / "nightly/a/tiny"
    sound = contents(anywhere.files)
    for name in (wheel(21), wheel(22), wheel(22) + ".metadata"):
        (shelf / name).write_bytes(sound[shelf / name][:20])
    flipped = anywhere.files / "nightly/b/tiny" / wheel(22, "b")
    flipped.write_bytes(sound[flipped][:60] + b"????" + sound[flipped][64:])
    (shelf / (wheel(22) + ".intoto.jsonl")).unlink()
    assert len(publish(anywhere)["changes"]) == 5
    assert contents(anywhere.files) == sound

    (shelf / wheel(21)).write_bytes(b"cut")
    anywhere.env["WHEELGRID_STORE"] = str(anywhere.top / "another machine")
    assert wheel(21) in publish(anywhere, night(anywhere, 23))["warnings"][0]
    write_zip(shelf / wheel(23), wheel_files(wheel(23), {}))
    assert wheel(23) in anywhere.error("publish", "--to", anywhere.site)


def test_a_file_that_is_gone_keeps_its_name_and_comes_back(release):
    first = night(release, 21)
    publish(release)
    shelf = release.site / "nightly/a/tiny"
    (shelf / wheel(21)).unlink()
    assert "is gone" in publish(release, night(release, 22))["warnings"][0]
    other = night(release, 21, "--force", "a")
    assert "other bytes" in release.error("publish", other, "--allow-partial", "--to", release.site)
    publish(release, first)
    assert listed(shelf) == [wheel(21), wheel(22)]
