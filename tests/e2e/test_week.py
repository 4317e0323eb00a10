"""A week in the life of a nightly release, with real compilers, servers and installers."""

import hashlib
import json
import shutil
import urllib.request

from indexes import contents, install, listed, version_in
from support import DEMO, HOST_PYTHON, output, statuses

CLIENTS = ("pip", "uv")


def test_a_week_of_releases(conda, peers, served, s3, package_server):
    site, url = served
    shutil.copytree(DEMO, conda.folder, dirs_exist_ok=True)
    conda.matrix(f"""
        matrix = {{ python = "{HOST_PYTHON}", accel = ["cpu", "cu126"] }}
        cell.name = "${{{{ accel }}}}"
        build = {{ gpu-archs = "8.0", secrets = "OUTAGE" }}
        test.command = "python -c 'import wheelgrid_demo'"
        override = [{{ when.accel = "cu126", build.before = 'test -z "$OUTAGE"' }}]
        [profile.nightly]
        release = {{ channel = "nightly", keep = 2 }}
        [profile.test]
        release.channel = "test"
        override = [{{ when.accel = "cu126", release.pypi = true }}]
    """)
    conda.commit()

    def night(day, code=0):
        return conda.build("--profile", "nightly", "--date", f"2026-12-{day}", code=code)

    def publish(run, code=0):
        for target in (site, "store:wheels"):
            conda.run("publish", run["run"], "--to", target, code=code)

    def check_installers(channel, version):
        """Each client gets the variant of its index, from a folder, over HTTP and from S3."""
        for client in CLIENTS:
            for accel, source in [
                ("cpu", ["--index-url", (site / channel / "cpu").as_uri()]),
                ("cu126", ["--index-url", f"{url}/{channel}/cu126/"]),
                ("cu126", ["--no-index", "-f", f"{s3}/{channel}/cu126/wheelgrid-demo/index.html"]),
            ]:
                folder = install(conda, peers, client, *source, "--pre", "wheelgrid-demo")
                assert version_in(folder) == f"{version}+{accel}"
                code = "import wheelgrid_demo as d; print(d.build_info())"
                assert output(peers / "python", "-c", code, cwd=folder).startswith(accel)

    publish(night(21))
    tuesday = night(22)
    assert tuesday["status"] == "cached", "a night with no change compiles nothing"
    publish(tuesday)
    check_installers("nightly", "1.0.0.dev20261222")

    # Wednesday: one cell fails, and the index stays on Tuesday until that is fixed.
    conda.write("NEWS", "a change")
    commit = conda.commit()
    conda.env["OUTAGE"] = "yes"
    wednesday = night(23, code=1)
    del conda.env["OUTAGE"]
    before = contents(site)
    publish(wednesday, code=1)
    assert "cu126: failed" in conda.stderr and contents(site) == before
    conda.write("src/kernels.cu", "#error the checkout has moved on")
    assert statuses(conda.json("rebuild", wednesday["run"], "--only", "accel=cu126")) == {
        "cu126": "built"
    }
    publish(wednesday)
    check_installers("nightly", "1.0.0.dev20261223")
    listing = site / "nightly/cu126/wheelgrid-demo"
    names = listed(listing)
    assert [name.split("-")[1] for name in names] == [
        f"1.0.0.dev202612{day}+cu126" for day in (22, 23)
    ]
    assert not list(site.rglob("*20261221*")), "Monday's is pruned"
    on_s3 = output("rclone", "lsf", "--include=*.whl", "store:wheels/nightly/cu126/wheelgrid-demo")
    assert on_s3.split() == names

    statement = json.loads((listing / f"{names[1]}.intoto.jsonl").read_text())
    digest = hashlib.sha256((listing / names[1]).read_bytes()).hexdigest()
    assert statement["subject"] == [{"name": names[1], "digest": {"sha256": digest}}]
    definition = statement["predicate"]["buildDefinition"]
    assert definition["externalParameters"]["gpuArchs"] == ["8.0"]
    assert definition["resolvedDependencies"][0]["digest"]["gitCommit"] == commit
    for part in ("pkg:conda/cuda-nvcc-impl@12.6", "pkg:pypi/setuptools@"):
        assert part in json.dumps(definition)

    # Thursday: the CPU wheel is made again from nothing but the record.
    moved = conda.folder
    conda.folder = conda.top
    moved.rename(conda.top / "gone")
    assert "bit for bit the same" in conda.run("rebuild", wednesday["run"], "cpu", "--check")
    conda.folder = (conda.top / "gone").rename(moved)

    # Friday: a release, through the test channel, and to a package server.
    output("git", "-C", conda.folder, "checkout", "src")
    friday = conda.build("--profile", "test")
    publish(friday)
    for target in (site, "store:wheels"):
        conda.run("promote", "1.0.0", "--to", target)
    check_installers("release", "1.0.0")
    assert listed(site / "release/cpu/wheelgrid-demo") == listed(site / "test/cpu/wheelgrid-demo")

    (upload,) = conda.json("publish", friday["run"], "--to", package_server)["changes"]
    assert upload["path"].startswith("wheelgrid_demo-1.0.0-cp")
    assert conda.json("publish", friday["run"], "--to", package_server)["changes"] == []
    namesakes = conda.json("artifacts", "list", upload["path"])["artifacts"]
    (copy,) = [artifact for artifact in namesakes if artifact["run"] == friday["run"]]
    assert copy["derived_from"] == friday["cells"][1]["artifacts"][0]["sha256"]
    page = urllib.request.urlopen(f"{package_server}/simple/wheelgrid-demo/").read().decode()
    assert copy["sha256"] in page
    for client in CLIENTS:
        folder = install(
            conda, peers, client, "--index-url", f"{package_server}/simple/", "wheelgrid-demo"
        )
        assert version_in(folder) == "1.0.0"
