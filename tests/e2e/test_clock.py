"""A clock that leaps, and ages that could mean two things."""

from pathlib import Path

from indexes import listed, publish
from support import wheel_of

KEPT = ["--set", "run.retention=14d"]


def is_expired(project, artifact):
    return project.json("artifacts", "list", artifact["sha256"])["artifacts"][0]["expired"]


def test_the_latest_run_is_the_last_whatever_its_date(release):
    release.set_clock(days=1)
    release.build("--date", "2026-12-21")
    release.set_clock(days=0)
    release.write("edit", "")
    release.commit()
    last = release.build("--date", "2026-12-21")
    assert release.json("runs")["runs"][0]["run"] == last["run"]
    publish(release)
    shelf = release.site / "nightly/a/tiny"
    (name,) = listed(shelf)
    assert (shelf / name).read_bytes() == Path(wheel_of(last["cells"][0])["path"]).read_bytes()


def test_the_last_attempt_is_reused_and_the_first_is_collected(quick):
    quick.matrix("matrix.n = 'a'")
    quick.set_clock(days=1)
    first = wheel_of(quick.build_one())
    quick.set_clock(days=0)
    forced = wheel_of(quick.build_one("--force"))
    assert wheel_of(quick.build_one())["sha256"] == forced["sha256"]
    size = quick.json("artifacts", "gc")["store"]["bytes_left"]
    gone = quick.json("artifacts", "gc", "--max-size", f"{size - 1}B")["artifacts"]
    assert [file["sha256"] for file in gone] == [first["sha256"]]


def test_the_later_run_of_a_group_supersedes_whatever_its_date(quick):
    quick.matrix("run.group = 'g'")
    quick.set_clock(days=1)
    earlier = quick.start("build", "--set", "build.before=echo at work; sleep 60")
    quick.set_clock(days=0)
    quick.wait_for_log("default", "at work")
    try:
        quick.build()
        earlier.communicate()
        assert earlier.returncode == 4
    finally:
        earlier.kill()


def test_a_leap_of_a_year_is_doubted(release):
    release.cache = release.top / "cache"
    report = release.build(*KEPT)
    wheel = wheel_of(report["cells"][0])
    release.set_clock(days=365)
    release.build("--force", *KEPT)
    for age in ([], ["--older-than", "30d"]):
        assert release.json("artifacts", "gc", *age)["artifacts"] == []
        assert "--trust-clock" in release.stderr
    trusted = release.json("artifacts", "gc", "--trust-clock", "--dry-run")["artifacts"]
    assert wheel["sha256"] in [file["sha256"] for file in trusted]
    release.set_clock(days=0)
    assert not is_expired(release, wheel)
    publish(release, report["run"])


def test_an_expiry_is_undone_until_the_bytes_are_gone(release):
    release.cache = release.top / "cache"
    a, b = map(wheel_of, release.build(*KEPT)["cells"])
    release.set_clock(days=20)
    release.build("--force")
    assert is_expired(release, a)
    release.set_clock(days=0)
    assert not is_expired(release, a)
    publish(release, a["run"], "--dry-run")

    release.set_clock(days=20)
    release.build()
    release.run("artifacts", "pin", a["sha256"])
    assert [f["sha256"] for f in release.json("artifacts", "gc")["artifacts"]] == [b["sha256"]]
    release.set_clock(days=0)
    assert [is_expired(release, file) for file in (a, b)] == [False, True]
    assert "has expired" in release.error("artifacts", "pin", b["sha256"])
    assert release.json("artifacts", "verify")["ok"]


def test_an_age_that_may_be_minutes_or_months_is_refused(quick):
    quick.cache = quick.top / "cache"
    assert "ambiguous" in quick.error("artifacts", "gc", "--older-than", "6M", code=2)
    quick.matrix("run.retention = '6M'")
    assert "ambiguous" in quick.error("plan", code=2)
    quick.matrix("run.retention = '6min'\nbuild.timeout = '30M'")
    assert quick.json("plan")["cells"]
