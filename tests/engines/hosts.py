"""Three hosts, each with a network, a name and a scratch folder of its own, around this one.

They are namespaces, so they share this machine's cores and can see its files.
"""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark
from programs import assert_private_network, attempt, descendants, run, wait_for

HEAD = "10.77.0.1"
# As root, Slurm would set its groups, which a user namespace forbids.
DAEMON = ("unshare", "--map-user=daemon", "--map-group=daemon")
SLURM = """
ClusterName=hosts
SlurmctldHost=head
SlurmUser=daemon
SlurmdUser=daemon
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}
SlurmdSpoolDir={scratch}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={scratch}/slurmd.pid
TmpFS={scratch}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
SlurmdTimeout=12
MessageTimeout=5
KillWait=2
NodeName=host[1-3] CPUs=1
PartitionName=all Nodes=ALL Default=YES
"""


class Host:
    def __init__(self, cluster, number):
        self.cluster, self.name, self.link = cluster, f"host{number}", f"to{number}"
        holder = cluster.start("unshare", "--net", "--uts", "--mount", "sleep", "infinity")
        wait_for(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", "a namespace")
        self.enter = ("nsenter", f"--target={holder.pid}", "--net", "--uts", "--mount")
        self.enter += ("--preserve-credentials",)
        run("ip", "link", "add", self.link, "type", "veth", "peer", "eth0", "netns", holder.pid)
        run("ip", "link", "set", self.link, "master", "switch", "up")
        script = f"""hostname {self.name}; mount -t tmpfs scratch {cluster.scratch}
            ip link set lo up; ip address add 10.77.0.1{number}/24 dev eth0; ip link set eth0 up"""
        run(*self.enter, "sh", "-ec", script)

    def start(self, *command):
        self.cluster.start(*self.enter, *command)

    def limit(self, megabits):
        """Limits what it receives."""
        shape = ("tbf", "rate", f"{megabits}mbit", "burst", "256k", "latency", "100ms")
        run("tc", "qdisc", "replace", "dev", self.link, "root", *shape)

    def commands(self):
        """Those of its processes, some of which have left their parents."""
        own = os.readlink(f"/proc/{self.enter[1].removeprefix('--target=')}/ns/net")
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(process / "ns/net") == own:
                    yield int(process.name), (process / "cmdline").read_text().split("\0")

    def is_running(self, *words):
        return any(all(w in " ".join(command) for w in words) for _, command in self.commands())

    def cut_off(self):
        run("ip", "link", "set", self.link, "down")

    def power_off(self):
        """Ends all that was started on it, but the process that keeps its namespaces."""
        self.cut_off()
        for pid, command in list(self.commands()):
            with suppress(ProcessLookupError):
                if command[:2] != ["sleep", "infinity"]:
                    os.kill(pid, signal.SIGKILL)


class Cluster:
    def __init__(self, folder, stack, environment):
        assert_private_network()
        self.folder, self.stack, self.scratch = folder, stack, folder / "scratch"
        self.scratch.mkdir()
        self.log = folder / "log"
        self.environment = os.environ | environment
        self.environment |= {"TMPDIR": str(self.scratch), "SLURM_CONF": f"{folder}/slurm.conf"}
        self.environment["PATH"] += ":/usr/sbin"
        names = "".join(f"10.77.0.1{n} host{n}\n" for n in (1, 2, 3))
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{HEAD} head\n{names}")
        run("mount", "--bind", folder / "hosts", "/etc/hosts")
        stack.callback(run, "umount", "/etc/hosts")
        run("hostname", "head")
        run("ip", "link", "add", "switch", "type", "bridge")
        stack.callback(run, "ip", "link", "delete", "switch")
        run("ip", "address", "add", f"{HEAD}/24", "dev", "switch")
        run("ip", "link", "set", "switch", "up")
        self.hosts = [Host(self, number) for number in (1, 2, 3)]
        for host in self.hosts:
            stack.callback(attempt, "ip", "link", "delete", host.link)
            stack.callback(host.power_off)

    def start(self, *command):
        with self.log.open("a") as log:
            words = [str(word) for word in command]
            process = subprocess.Popen(words, stdout=log, stderr=log, env=self.environment)
        self.stack.callback(end, process)
        return process

    def tail(self):
        return self.log.read_text()[-4000:]

    def start_spark_master(self):
        self.spark = Path(pyspark.__file__).parent / "bin" / "spark-class"
        self.environment |= {
            "SPARK_HOME": str(self.spark.parent.parent),
            "SPARK_LOCAL_DIRS": str(self.scratch),
            "SPARK_DAEMON_JAVA_OPTS": "-Dspark.worker.timeout=15 -XX:TieredStopAtLevel=1",
        }
        self.start(self.spark, "org.apache.spark.deploy.master.Master", "--host", "head")
        wait_for(lambda: "New state: ALIVE" in self.log.read_text(), self.tail)

    def start_spark_worker(self, host):
        worker = (self.spark, "org.apache.spark.deploy.worker.Worker", "spark://head:7077")
        host.start(*worker, "--host", host.name, "-c", 1, "-m", "1g", "-d", self.scratch / "work")

    def wait_for_spark_workers(self, count):
        wait_for(lambda: self.log.read_text().count("Successfully registered") >= count, self.tail)

    def start_slurm(self):
        folder, key = self.folder, self.folder / "munge.key"
        (folder / "slurm.conf").write_text(SLURM.format(folder=folder, scratch=self.scratch))
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        socket = f"--socket={folder}/munge.socket"
        self.start(*DAEMON, "munged", "--foreground", "--force", socket, *files)
        wait_for((folder / "munge.socket").exists, self.tail)
        self.start(*DAEMON, "slurmctld", "-D")
        for host in self.hosts:
            host.start(*DAEMON, "slurmd", "-D")
        wait_for(lambda: self.slurm("sinfo", "-ho%t %D").stdout == "idle 3\n", self.tail)

    def slurm(self, *command, **options):
        return attempt(*DAEMON, *command, env=self.environment, cwd=self.folder, **options)


def end(process):
    for pid, _ in list(descendants(process.pid)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.kill()
    process.wait()


@contextmanager
def cluster(folder, environment):
    with ExitStack() as stack:
        yield Cluster(Path(folder), stack, environment)


def spark_flags():
    """A host that is cut off is given up after seconds, and not after the usual two minutes."""
    settings = {
        "spark.driver.host": "head",
        "spark.ui.enabled": "false",
        "spark.network.timeout": "15s",
        "spark.network.timeoutInterval": "3s",
        "spark.executor.heartbeatInterval": "3s",
    }
    return ["--master=spark://head:7077", *(f"--conf={k}={v}" for k, v in settings.items())]
