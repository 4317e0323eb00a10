"""scripts/get-micromamba, and the examples that the project ships."""

import hashlib
import os
import platform
import re
import shutil
import subprocess

import pytest

from support import ROOT, need, output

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


@pytest.mark.parametrize("file", sorted((ROOT / "matrices").glob("*.toml")), ids=lambda f: f.name)
def test_every_shipped_matrix_and_profile_plans(project, file):
    for profile in ["", *set(re.findall(r"\[profile\.([\w-]+)", file.read_text()))]:
        assert project.json("plan", "-f", file, "--profile", profile)["cells"]


def test_every_matrix_in_the_manual_plans_with_no_program_at_hand(project):
    project.binary = shutil.copy(project.binary, project.top)
    project.env["PATH"] = ""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    examples = [
        e for page in pages for e in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)
    ]
    assert examples
    for example in examples:
        project.matrix(example)
        assert project.json("plan")["cells"] and project.stderr == ""
    assert not (project.top / "store").exists()
