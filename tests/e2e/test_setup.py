"""scripts/get-micromamba, and the examples that the project ships."""

import hashlib
import os
import platform
import re
import shutil
import subprocess

import pytest

from support import ROOT, need, need_root, output

PROGRAM = b"#!/bin/sh\necho 2.0\n"
RELEASE_FILE = "micromamba-linux-" + platform.machine().replace("x86_64", "64")


def get_micromamba(tmp_path, url, path):
    env = {**os.environ, "WHEELGRID_MICROMAMBA_URL": url, "PATH": path, "NO_PROXY": "127.0.0.1"}
    command = [ROOT / "scripts/get-micromamba", tmp_path / "bin"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.fixture
def release(served):
    need("curl")
    folder, url = served
    (folder / RELEASE_FILE).write_bytes(PROGRAM)
    (folder / f"{RELEASE_FILE}.sha256").write_text(hashlib.sha256(PROGRAM).hexdigest() + "\n")
    return folder / RELEASE_FILE, url


def test_a_release_with_the_published_checksum_is_installed(tmp_path, release):
    assert get_micromamba(tmp_path, release[1], "/usr/bin:/bin").returncode == 0
    assert output(tmp_path / "bin/micromamba") == "2.0\n"


@pytest.mark.parametrize(("fault", "message"), [("changed", "checksum"), ("gone", "cannot fetch")])
def test_a_bad_release_leaves_nothing(tmp_path, release, fault, message):
    file, url = release
    if fault == "changed":
        file.write_bytes(PROGRAM + b"#")
    else:
        file.unlink()
    result = get_micromamba(tmp_path, url, "/usr/bin:/bin")
    assert result.returncode == 1 and message in result.stderr
    assert list((tmp_path / "bin").iterdir()) == []


@pytest.mark.slow
def test_conda_is_used_where_there_is_one(tmp_path, served, conda_prefix):
    (tmp_path / "path").mkdir()
    (tmp_path / "path/conda").symlink_to(conda_prefix("conda") / "bin/conda")
    result = get_micromamba(tmp_path, served[1], f"{tmp_path}/path:/usr/bin:/bin")
    assert result.returncode == 0, result.stderr
    assert output(tmp_path / "bin/micromamba", "--version").startswith("2.")


def assert_does_the_main_job(project, binary):
    """With the checkout out of its sight."""
    project.binary = binary
    project.prefix = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT]
    project.env["PATH"] = "/usr/bin:/bin"
    project.cache = project.top / "cache"
    project.matrix("")
    assert project.build_one("--force")["status"] == "built"


def test_an_installed_binary_needs_no_checkout(quick):
    need_root()
    output("cmake", "--install", ROOT / "build", "--prefix", quick.top / "usr")
    assert_does_the_main_job(quick, quick.top / "usr/bin/wheelgrid")
    assert "$schema" in (quick.top / "usr/share/wheelgrid/wheelgrid.schema.json").read_text()


def test_the_deb_names_its_libraries_and_needs_no_checkout(quick):
    need("dpkg-shlibdeps")
    need_root()
    output("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", quick.top / "deb")
    (deb,) = (quick.top / "deb").glob("wheelgrid_*.deb")
    assert {"bubblewrap", "libsqlite3-0"} <= set(
        re.split("[, ]", output("dpkg-deb", "-f", deb, "Depends"))
    )
    assert "Inst wheelgrid" in output("apt-get", "--simulate", "--reinstall", "install", deb)
    output("dpkg-deb", "-x", deb, quick.top / "root")
    assert_does_the_main_job(quick, quick.top / "root/usr/bin/wheelgrid")


@pytest.mark.slow
def test_a_clone_builds_and_runs_on_debian_13(project):
    need("mmdebstrap", "bwrap")
    need_root()
    root = project.top / "trixie"
    output(
        "mmdebstrap", "--variant=apt", "--include=git,python3-dev,ca-certificates", "trixie", root
    )
    output("git", "clone", ROOT.as_uri(), root / "clone")
    shutil.copytree(project.folder, root / "project")
    script = """
        apt-get update && WHEELGRID_WERROR=ON /clone/scripts/setup
        cmake --install /clone/build && rm -r /clone && cd /project
        echo 'build = { toolchain = "system", python = "3.13" }' >wheelgrid.toml
        wheelgrid build --engine host --store /store
    """
    jail = ["bwrap", "--bind", root, "/", "--proc", "/proc", "--dev", "/dev", "--cap-add", "ALL"]
    for shared in ("/etc/apt/apt.conf.d", "/etc/resolv.conf", "/etc/hosts"):
        jail += ["--ro-bind-try", shared, shared]
    (root / "usr/local/bin/micromamba").symlink_to("/bin/false")
    output(
        *jail,
        "sh",
        "-ec",
        script,
        env={**os.environ, "WHEELGRID_CACHE": "/cache"},
    )
    assert list(root.glob("project/wheelhouse/default/*.whl"))
