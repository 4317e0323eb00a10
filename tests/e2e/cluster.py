"""A real Slurm on loopback: one controller, a CPU node, and a node that claims a T4."""

import os
import socket
import subprocess

from support import free_port, output, wait_until

CONFIGURATION = """
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={top}/munge.socket
SlurmUser=root
StateSaveLocation={top}/state
SlurmdSpoolDir={top}/spool-%n
SlurmctldPidFile={top}/controller.pid
SlurmdPidFile={top}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
SlurmdTimeout=10
ReturnToService=2
GresTypes=gpu
NodeName=cpu NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 RealMemory=9000
NodeName=gpu NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2 RealMemory=9000 \
Features=lab Gres=gpu:tesla_t4:1
PartitionName=all Nodes=cpu,gpu Default=YES MaxTime=600
"""


class Cluster:
    def __init__(self, top):
        self.top = top
        self.daemons = {}
        self.env = {"SLURM_CONF": str(top / "slurm.conf"), "WHEELGRID_SLURM_POLL": "1s"}
        ports = [free_port() for _ in range(3)]
        host = socket.gethostname().split(".")[0]
        (top / "slurm.conf").write_text(CONFIGURATION.format(top=top, host=host, ports=ports))
        (top / "gres.conf").write_text("NodeName=gpu Name=gpu Type=tesla_t4 File=/dev/full\n")
        (top / "munge.key").write_bytes(os.urandom(128))
        (top / "munge.key").chmod(0o600)

    def start(self):
        files = [f"--{kind}-file={self.top}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.spawn("munge", "munged", "-F", "--force", f"--socket={self.top}/munge.socket", *files)
        wait_until((self.top / "munge.socket").exists)
        self.spawn("controller", "slurmctld", "-D")
        self.start_nodes()

    def start_nodes(self):
        for node in ("cpu", "gpu"):
            if node not in self.daemons:
                self.spawn(node, "slurmd", "-D", "-N", node)
        wait_until(lambda: self.ask("sinfo", "-Nho", "%t").split() == ["idle", "idle"], 60)

    def spawn(self, name, *command):
        with open(self.top / f"{name}.log", "a") as log:
            env = {**os.environ, **self.env}
            self.daemons[name] = subprocess.Popen(command, env=env, stdout=log, stderr=log)

    def kill(self, name):
        daemon = self.daemons.pop(name)
        daemon.kill()
        daemon.wait()

    def ask(self, *command):
        return output(*command, env={**os.environ, **self.env})

    def jobs(self, fields, states="pending,running"):
        return self.ask("squeue", "-h", f"--states={states}", "-o", fields).splitlines()

    def stop(self):
        for name in reversed(list(self.daemons)):
            self.kill(name)
