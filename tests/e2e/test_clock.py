"""A clock that leaps, and ages that could mean two things."""

from indexes import publish
from support import wheel_of

KEPT = ["--set", "run.retention=14d"]


def is_expired(project, artifact):
    return project.json("artifacts", "list", artifact["sha256"])["artifacts"][0]["expired"]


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


def test_an_age_that_may_be_minutes_or_months_is_refused(quick):
    quick.cache = quick.top / "cache"
    assert "ambiguous" in quick.error("artifacts", "gc", "--older-than", "6M", code=2)
    quick.matrix("run.retention = '6M'")
    assert "ambiguous" in quick.error("plan", code=2)
    quick.matrix("run.retention = '6min'\nbuild.timeout = '30M'")
    assert quick.json("plan")["cells"]
