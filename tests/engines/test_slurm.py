"""The recipe that docs/cluster.md prints, on a Slurm cluster of one node."""

import os
import re
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from programs import EXAMPLES, ROOT, attempt, run

WORD_COUNT = EXAMPLES / "word_count"
ARRAY_SIZE = 3
# As root, Slurm would set its groups, which a user namespace forbids.
USER = ("unshare", "--map-user=daemon", "--map-group=daemon")
CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=daemon
SlurmdUser=daemon
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MaxArraySize={array_size}
NodeName={host} NodeAddr=127.0.0.1 CPUs=64
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        links = run("ip", "-brief", "link", "show", "up").splitlines()
        assert len(links) == 1, "Slurm listens on every interface, so use scripts/check-engines"
        # It resolves no address on a machine whose only one is 127.0.0.1.
        run("ip", "address", "replace", "127.0.0.2/8", "dev", "lo")
        # With two on loopback, Open MPI would use neither.
        cls.addClassCleanup(run, "ip", "address", "delete", "127.0.0.2/8", "dev", "lo")
        cls.state = state = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        host = socket.gethostname().split(".")[0]
        conf, key = state / "slurm.conf", state / "munge.key"
        conf.write_text(CONF.format(host=host, folder=state, array_size=ARRAY_SIZE))
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        path = f"{os.environ['PATH']}:/usr/sbin"
        cls.environment = os.environ | {"SLURM_CONF": str(conf), "PATH": path}

        files = [f"--{kind}-file={state}/munge.{kind}" for kind in ("key", "pid", "seed")]
        cls.serve("munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files)
        cls.wait_for((state / "munge.socket").exists)
        cls.serve("slurmctld", "-D")
        cls.serve("slurmd", "-D")
        cls.wait_for(
            lambda: "idle\n" in attempt(*USER, "sinfo", "-ho%t", env=cls.environment).stdout
        )

    @classmethod
    def serve(cls, *command):
        with (cls.state / "log").open("a") as log:
            daemon = subprocess.Popen(
                (*USER, *command), stdout=log, stderr=log, env=cls.environment
            )
        cls.addClassCleanup(daemon.wait)
        cls.addClassCleanup(daemon.terminate)

    @classmethod
    def wait_for(cls, ready):
        deadline = time.monotonic() + 30
        while not ready():
            assert time.monotonic() < deadline, (cls.state / "log").read_text()
            time.sleep(0.2)

    def test_recipe_fits_the_array_takes_cores_mends_a_loss_and_reads_no_stale_shard(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" of work")))
        manual = (ROOT / "docs" / "cluster.md").read_text()
        recipe = re.search(r"```sh\n(#!/bin/sh\n# on-slurm.*?)```", manual, re.DOTALL)
        (folder / "on-slurm").write_text(recipe[1])
        # The second task is lost once, and each says what it was given.
        program = folder / "counter"
        program.write_text(f"""#!/bin/sh
            [ $1 = map ] && echo $SLURM_CPUS_ON_NODE $RAYON_NUM_THREADS >> mapped
            [ "$SLURM_ARRAY_TASK_ID" = 1 ] && mkdir lost 2> /dev/null && exit 1
            exec '{WORD_COUNT}' "$@"
        """)
        program.chmod(0o755)

        def count(word):
            (folder / "my words").write_text(f"to {word} or not to {word}\n" * 1000)
            command = (*USER, "sh", "on-slurm", "./counter", "--shards", 10, "my words")
            return attempt(*command, cwd=folder, env=self.environment)

        lost = count("be")
        self.assertEqual((lost.returncode, lost.stdout), (1, ""), lost.stderr)
        self.assertRegex(lost.stderr, r"(?s)tasks failed.*shard 1 .*it is missing")
        self.assertEqual(count("be").stdout, "be\t2000\nnot\t1000\nor\t1000\nto\t2000\n")
        self.assertEqual((folder / "mapped").read_text(), "8 8\n" * (ARRAY_SIZE + 1))
        self.assertEqual(count("do").stdout, "do\t2000\nnot\t1000\nor\t1000\nto\t2000\n")
