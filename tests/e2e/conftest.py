import contextlib
import functools
import http.server
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from support import CACHE, ROOT, Project, need, need_root, output, wait_until

# In some virtual machines crun refuses the cgroups, and root may not raise its limits.
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
"""


@contextlib.contextmanager
def open_folder():
    """Short enough for a socket's path, and open to the other users that tests run as."""
    folder = Path(tempfile.mkdtemp(prefix="wg-")).resolve()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def shared():
    with open_folder() as folder:
        (folder / "containers.conf").write_text(CONTAINERS_CONF)
        os.environ["CONTAINERS_CONF"] = str(folder / "containers.conf")
        # The tests' own daemon, when one runs, and never the machine's.
        os.environ["DOCKER_HOST"] = f"unix://{folder}/docker.sock"
        os.environ["WHEELGRID_CACHE"] = str(CACHE)
        yield folder


@pytest.fixture
def project():
    with open_folder() as folder:
        yield Project(folder)


@pytest.fixture
def quick(project):
    """A project that builds in the sandbox with the machine's own Python and gcc."""
    need("bwrap")
    project.use_system_toolchain()
    return project


@pytest.fixture
def conda(project, shared):
    """A project with conda-forge toolchains. These share a store, and so their locks."""
    need("bwrap", "micromamba")
    project.env["WHEELGRID_STORE"] = str(shared / "store")
    project.write("unique", str(project.top))
    return project


@pytest.fixture(scope="session")
def conda_prefix(shared):
    """Installs conda-forge packages for the tests' own use, and returns their folder."""
    need("micromamba")

    @functools.cache
    def install(*arguments):
        folder = tempfile.mkdtemp(dir=CACHE) + "/prefix"
        stack.callback(shutil.rmtree, Path(folder).parent)
        script = '. "$0"; conda_prefix "$@"'
        output("bash", "-c", script, ROOT / "scripts/lib/common.sh", folder, *arguments)
        return Path(folder)

    CACHE.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        yield install


def make_images(engine, *images):
    need(engine, "micromamba")
    output(ROOT / "scripts/make-images", "--engine", engine, *images)


@pytest.fixture(scope="session")
def podman(shared):
    """Gives podman the base image, and returns a function that adds other stand-ins."""
    make_images("podman", "base")
    return functools.partial(make_images, "podman")


@pytest.fixture(scope="session")
def docker(shared):
    """The same for a docker daemon of the tests' own, which touches no network setting."""
    need("docker", "dockerd")
    need_root()
    (shared / "daemon.json").write_text("{}")
    with open(shared / "dockerd.log", "w") as log:
        daemon = subprocess.Popen(
            ["dockerd", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
            + ["--bridge=none", f"--data-root={shared}/docker", f"--exec-root={shared}/exec"]
            + [f"--pidfile={shared}/docker.pid", f"--config-file={shared}/daemon.json"]
            + ["--default-ulimit=nofile=1024:1024", "--host", os.environ["DOCKER_HOST"]],
            stdout=log,
            stderr=log,
        )

    def answers():
        assert daemon.poll() is None, (shared / "dockerd.log").read_text()
        return subprocess.run(["docker", "ps"], capture_output=True).returncode == 0

    try:
        wait_until(answers)
        make_images("docker", "base")
        yield functools.partial(make_images, "docker")
    finally:
        daemon.terminate()
        daemon.wait()


@pytest.fixture(scope="session")
def peers(shared):
    """The folder of the Python tools that judge wheelgrid's results."""
    script = '. "$0"; python_tools peers auditwheel twine uv wheel'
    output("bash", "-c", script, ROOT / "scripts/lib/common.sh")
    return ROOT / "build/tools/peers/bin"


@pytest.fixture
def served(tmp_path):
    """A folder, and the loopback URL that serves it."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
