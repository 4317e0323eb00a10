"""A docker daemon of the tests' own, which touches no network setting."""

import contextlib
import os
import subprocess

from support import wait_until


class DockerDaemon:
    def __init__(self, folder):
        self.folder = folder
        self.process = None

    def start(self):
        folder = self.folder
        (folder / "daemon.json").write_text("{}")
        command = ["dockerd", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        command += ["--bridge=none", f"--data-root={folder}/docker", f"--exec-root={folder}/exec"]
        command += [f"--pidfile={folder}/docker.pid", f"--config-file={folder}/daemon.json"]
        command += ["--default-ulimit=nofile=1024:1024", "--host", os.environ["DOCKER_HOST"]]
        with open(folder / "dockerd.log", "w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self.answers)

    def answers(self):
        assert self.process.poll() is None, (self.folder / "dockerd.log").read_text()
        return subprocess.run(["docker", "ps"], capture_output=True).returncode == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()

    @contextlib.contextmanager
    def killed(self):
        self.process.kill()
        self.process.wait()
        try:
            yield
        finally:
            # Its containerd died with it, but may linger as a zombie that passes for alive.
            (self.folder / "exec/containerd/containerd.pid").unlink(missing_ok=True)
            self.start()
