"""Images as users have them, under podman and docker."""

import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

import wheels
from support import (
    BASE_IMAGE,
    DEMO,
    STRANGER,
    facts_of,
    free_port,
    need,
    need_root,
    output,
    wait_until,
)

INSTALL_A_PACKAGE = """
    [build]
    network = true
    before = '''
      apt-get update -qq && apt-get install -qq --no-install-recommends hello && hello
      mkdir -p theirs/deep && chown -R 1234:1234 theirs && chmod 700 theirs
    '''
"""


@pytest.fixture(params=["podman", "docker"])
def engine(request, conda):
    request.getfixturevalue(request.param)
    conda.options = ["--engine", request.param]
    return request.param


@pytest.fixture
def registry(request, tmp_path, monkeypatch):
    """Starts a registry on loopback, and returns its address. A private one knows no user."""
    need("docker-registry")
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "registries.conf").write_text(f"[[registry]]\nlocation='{address}'\ninsecure=true")
    monkeypatch.setenv("CONTAINERS_REGISTRIES_CONF", str(tmp_path / "registries.conf"))
    (tmp_path / "config.yml").write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {tmp_path}/data}}}}\n"
        f"http: {{addr: '{address}'}}\nlog: {{level: error, accesslog: {{disabled: true}}}}\n"
    )
    if getattr(request, "param", "") == "private":
        (tmp_path / "users").write_text("")
        with open(tmp_path / "config.yml", "a") as config:
            config.write(f"auth: {{htpasswd: {{realm: test, path: {tmp_path}/users}}}}")
    server = subprocess.Popen(["docker-registry", "serve", tmp_path / "config.yml"])

    def answers():
        try:
            return urllib.request.urlopen(f"http://{address}/").status == 200
        except OSError:
            return False

    try:
        wait_until(answers)
        yield address
    finally:
        server.terminate()
        server.wait()


def derive(engine, tag, setting):
    """The base image with one more variable, and so another id."""
    container = output(engine, "create", BASE_IMAGE).strip()
    output(engine, "commit", "--change", f"ENV {setting}", container, tag)
    output(engine, "rm", container)


def test_an_image_gives_its_compiler_and_variables_and_conda_the_python(
    conda, conda_prefix, engine
):
    conda.matrix(f"""
        project.source = '{DEMO}'
        audit.manylinux = 'auto'
        build = {{ image = '{BASE_IMAGE}', before = 'test -n "$STAND_IN"', env.ON = '{engine}' }}
    """)
    folder = wheels.unpack(conda.build_one(), conda.top)
    python = conda_prefix("python=3.12", "pip") / "bin/python"
    assert wheels.use_demo(folder, python) == "cpu gcc-12"


def test_an_image_gets_the_build_tools_that_it_lacks_and_keeps_its_own(conda, podman):
    conda.matrix(
        f"""
        build.image = '{BASE_IMAGE}'
        build.before = """
        + """'''
          git init -q new; cmake --version; ninja --version
          echo "make is $(PATH=${PATH#*/wheelgrid/bin:} command -v make)"
        '''
    """
    )
    conda.build()
    assert "make is /usr/bin/make" in conda.run("logs", "default")


@pytest.mark.slow
def test_an_images_own_toolkits_are_found_cached_and_told_the_targets(conda, conda_prefix, podman):
    podman("toolkits")
    shutil.copytree(DEMO, conda.folder, dirs_exist_ok=True)
    conda.write(
        "probe/CMakeLists.txt", 'project(p NONE)\nmessage("for ${CMAKE_HIP_ARCHITECTURES}.")'
    )
    conda.matrix("""
        matrix = { accel = ["cu126", "rocm6.1"], python = ["3.11", "3.12"] }
        audit.manylinux = "auto"
        build = { image = "localhost/wheelgrid/toolkits", before = "cmake -S probe -B probe/build" }
        override = [
          { when.accel = "cu*", build.gpu-archs = "8.0" },
          { when.accel = "rocm*", build.gpu-archs = ["gfx90a", "gfx942"] },
        ]
    """)
    conda.build()
    for accel in ("cu126", "rocm6.1"):
        assert "kernels.cu" not in conda.compiled(f"{accel}-3.12")
    assert "for gfx90a;gfx942." in conda.run("logs", "rocm6.1-3.12")


def test_a_pull_by_tag_is_locked_by_digest(conda, engine, registry):
    tag = f"{registry}/team/builder:stable"

    def publish(edition):
        derive(engine, tag, f"EDITION={edition}")
        output(engine, "push", tag)
        output(engine, "rmi", tag)

    def image_of(cell):
        shown = conda.json("artifacts", "show", cell["artifacts"][0]["sha256"])
        return shown["build"]["environment"]["image"]

    conda.matrix(f"build.image = '{tag}'")
    assert "cannot pull" in conda.build_one(code=1)["message"]
    publish(1)
    first = conda.build_one()
    assert "default: pull" in conda.stderr
    digest = image_of(first)["digest"]
    assert digest.startswith(f"{registry}/team/builder@sha256:")

    # The tag moves on and the old image leaves this machine, but the lock still finds it.
    output(engine, "rmi", "--force", image_of(first)["id"])
    publish(2)
    assert facts_of(conda.build_one("--force"))["env"]["EDITION"] == "1"
    second = conda.build_one("--refresh")
    assert facts_of(second)["env"]["EDITION"] == "2" and image_of(second)["digest"] != digest
    output(engine, "rmi", "--force", image_of(first)["id"], image_of(second)["id"])


@pytest.mark.parametrize("registry", ["private"], indirect=True)
def test_a_pull_that_needs_a_login_says_so(conda, engine, registry):
    conda.matrix(f"build.image = '{registry}/team/builder:stable'")
    cell = conda.build_one(code=1)
    assert "cannot pull" in cell["message"] and "auth" in cell["message"]
    assert f"{engine} login" in cell["hint"]


def test_a_local_tag_that_moved_is_reported(conda, podman):
    tag = f"localhost/wheelgrid/{conda.top.name.lower().replace('_', '0')}"
    conda.matrix(f"build.image = '{tag}'")
    ids = []
    for edition in (1, 2):
        derive("podman", tag, f"EDITION={edition}")
        ids.append(output("podman", "image", "inspect", "--format", "{{.Id}}", tag).strip())
        assert facts_of(conda.build_one())["env"]["EDITION"] == "1"
    assert "--refresh takes the new image" in conda.stderr
    assert facts_of(conda.build_one("--refresh"))["env"]["EDITION"] == "2"
    output("podman", "rmi", "--force", *ids)


def test_an_image_without_the_cells_tools_is_refused_before_it_compiles(conda, podman):
    conda.matrix(f"""
        matrix.include = [{{ accel = "cu126" }}, {{ compiler = "clang" }}, {{ compiler = "gcc-9" }}]
        build.image = '{BASE_IMAGE}'
    """)
    cells = conda.build(code=1)["cells"]
    assert {cell["reason"] for cell in cells} == {"toolchain"}
    for index, needed in enumerate(["cuda 12.6", "clang", "gcc 9"]):
        assert f"the cell needs {needed}," in cells[index]["message"]


def test_bad_container_arguments_are_the_engines_fault_and_not_the_builds(conda, engine):
    conda.matrix(f"build = {{ image = '{BASE_IMAGE}', container-args = '--no-such-flag' }}")
    cell = conda.build_one(code=1)
    assert cell["reason"] == "toolchain" and "no-such-flag" in cell["message"]


def assert_hook_installs_and_caller_owns_all(project):
    project.matrix(INSTALL_A_PACKAGE + f"image = '{BASE_IMAGE}'")
    project.build()
    assert "Hello, world" in project.run("logs", "default")
    assert project.leftovers() == []
    places = [project.folder / "wheelhouse", project.cache, project.top / "store"]
    assert output("find", *places, "!", "-uid", project.user) == ""


def test_a_users_hook_installs_packages_under_a_rootful_engine(project, docker):
    os.chown(os.environ["DOCKER_HOST"].partition("://")[2], STRANGER, -1)
    project.options = ["--engine", "docker"]
    project.become_stranger()
    assert_hook_installs_and_caller_owns_all(project)


@pytest.mark.slow
def test_a_users_hook_installs_packages_under_a_rootless_engine(project, podman):
    need("newuidmap")
    # An account with subordinate ids, which exists only in this test's mount namespace.
    files = {
        "passwd": Path("/etc/passwd").read_text() + f"wg:x:{STRANGER}:{STRANGER}::{project.top}:\n",
        "subuid": "wg:700000:65536\n",
        "subgid": "wg:700000:65536\n",
    }
    for name, text in files.items():
        (project.top / name).write_text(text)
    output("podman", "save", "--output", project.top / "image.tar", BASE_IMAGE)
    (project.top / "run").mkdir()
    project.env["XDG_RUNTIME_DIR"] = str(project.top / "run")
    project.become_stranger()
    bind = 'for f in passwd subuid subgid; do mount --bind "$0/$f" /etc/$f; done; exec "$@"'
    project.prefix = ["unshare", "--mount", "sh", "-ec", bind, project.top]
    wheelgrid, project.binary = project.binary, shutil.which("podman")
    try:
        project.run("load", "--input", project.top / "image.tar")
        project.binary = wheelgrid
        assert_hook_installs_and_caller_owns_all(project)
    finally:
        project.binary = shutil.which("podman")
        project.run("system", "migrate")  # Ends the process that holds its namespace open.


@pytest.mark.slow
def test_a_manylinux_layout_needs_no_conda_toolchain(conda, podman):
    podman("manylinux")
    conda.matrix(f"""
        project.source = '{DEMO}'
        matrix.compiler = ["gcc", "gcc-12"]
        audit.manylinux = "auto"
        build.image = "localhost/wheelgrid/manylinux"
        build.before = 'python -c "import sys; print(sys.base_prefix)"'
    """)
    newest, _ = conda.build()["cells"]
    shown = conda.json("artifacts", "show", newest["artifacts"][0]["sha256"])
    assert list(shown["build"]["environment"]["layers"]) == ["tools"]
    assert "/opt/python/cp312-cp312\n==> Python 3.12, gcc 13" in conda.run("logs", "gcc")
    assert "Python 3.12, gcc 12" in conda.run("logs", "gcc-12")


# Runs a command where qemu is registered as a distribution does it, but in a binfmt_misc of its
# own: a user namespace that maps the usual ids to themselves.
WITH_BINFMT = r"""
    unshare --user --mount sh -ec '
      until grep -q 0 /proc/self/gid_map; do sleep 0.1; done
      exec sh -ec "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
        exec \"\$@\"" sh "$@"' sh "$@" &
    while [ "$(readlink /proc/$!/ns/user)" = "$(readlink /proc/$$/ns/user)" ]; do sleep 0.1; done
    for map in uid_map gid_map; do echo 0 0 65536 >/proc/$!/$map; done
    wait $!
"""


@pytest.mark.slow
def test_an_arm_image_runs_through_the_engines_platform(conda, podman):
    need("mmdebstrap", "qemu-aarch64-static")
    need_root()
    archive = conda.top / "arm.tar"
    options = ["--variant=extract", "--arch=arm64", "--include=dash,coreutils,sed,base-files"]
    output("mmdebstrap", *options, "bookworm", conda.top / "arm")
    output("tar", "--exclude=./dev/*", "-cf", archive, "-C", conda.top / "arm", ".")
    storage = f"[storage]\ndriver='vfs'\ngraphroot='{conda.top}/c'\nrunroot='{conda.top}/r'"
    (conda.top / "storage.conf").write_text(storage)
    conda.env["CONTAINERS_STORAGE_CONF"] = str(conda.top / "storage.conf")
    conda.prefix = ["sh", "-ec", WITH_BINFMT, "sh"]
    tag = "localhost/wheelgrid/arm"
    output(
        *conda.prefix,
        "podman",
        "import",
        "--arch=arm64",
        archive,
        tag,
        env={**os.environ, **conda.env},
    )
    conda.write_pyproject(["wheel"])
    conda.matrix(f"""
        matrix.arch = "arm"
        [build]
        image = "{tag}"
        before = "uname -m; wheel version"
        container-args = "--volume=/sys:/sys:ro"  # This user namespace may not mount its own.
    """)
    conda.build("--engine", "podman")
    assert "\naarch64\nwheel " in conda.run("logs", "arm")
