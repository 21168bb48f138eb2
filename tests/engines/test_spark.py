"""The verb `spark` on real executors, and mappers on different backends."""

import json
import os
import random
import runpy
import signal
import tempfile
import time
import unittest
from pathlib import Path

from programs import EMULATOR, EXAMPLES, ROOT, attempt, bits, descendants, run, start

BLACK_SCHOLES, WORD_COUNT = EXAMPLES / "black_scholes", EXAMPLES / "word_count"
CLUSTER = ("--master", "local-cluster[2,1,1024]")


def mapping_executors(driver):
    """The executors that are running a mapper now."""
    executors = [pid for pid, words in descendants(driver) if "ExecutorBackend" in " ".join(words)]
    return [pid for pid in executors if any(words[1:2] == ["map"] for _, words in descendants(pid))]


class Spark(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_losing_an_executor(self, *command):
        with start(*command, *CLUSTER, cwd=self.folder) as job:
            while not (busy := mapping_executors(job.pid)):
                self.assertIsNone(job.poll(), "it ended before a mapper was seen")
                time.sleep(0.01)
            os.kill(busy[0], signal.SIGKILL)
            output, errors = job.communicate(timeout=300)
        self.assertEqual(job.returncode, 0, errors)
        self.assertIn("tasks done", errors)
        self.assertIn("failed and retried", errors)
        return output

    def test_black_scholes_survives_a_killed_executor(self):
        flags = ("--paths", "1000000007", "--json")
        output = self.run_losing_an_executor(BLACK_SCHOLES, "spark", "--shards", 12, *flags)
        self.assertEqual(bits(output), bits(run(BLACK_SCHOLES, *flags)))

    def test_keyed_job_survives_a_killed_executor_and_spreads_its_keys(self):
        rng = random.Random(0)
        words = [f"wörd{n}" for n in range(5000)]
        block = "".join(" ".join(rng.choices(words, k=8)) + "\n" for _ in range(20_000))
        (self.folder / "words.txt").write_text(block * 60)
        flags = ("--shards", 8, "--partitions", 3, "--output", "counts")
        self.run_losing_an_executor(WORD_COUNT, "spark", "words.txt", *flags)
        parts = [path.read_text().splitlines() for path in self.folder.glob("counts/part-*")]
        self.assertEqual([1000 < len(part) < 2500 for part in parts], [True] * 3)
        local = run(WORD_COUNT, self.folder / "words.txt").splitlines()
        self.assertEqual(sorted(line for part in parts for line in part), local)

    def test_failed_mapper_fails_the_job_with_its_message(self):
        (self.folder / "bad.txt").write_bytes(b"fine words\n" * 1000 + b"\xff\n")
        done = attempt(WORD_COUNT, "spark", "bad.txt", "--shards", 3, cwd=self.folder)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, r"error: `map` ended with status 1: .*bad.txt, line 1001")

    def test_each_task_is_given_its_gpu(self):
        """The cluster grants two of three emulated GPUs, and Spark owns the first of those."""
        discovery, log = self.folder / "gpus.sh", self.folder / "log"
        discovery.write_text(f"#!/bin/sh\necho '{json.dumps({'name': 'gpu', 'addresses': ['0']})}'")
        discovery.chmod(0o755)
        settings = {
            "spark.worker.resource.gpu.discoveryScript": discovery,
            "spark.worker.resource.gpu.amount": 1,
            "spark.executor.resource.gpu.amount": 1,
            "spark.task.resource.gpu.amount": 1,
        }
        conf = [f"--conf={key}={value}" for key, value in settings.items()]
        flags = ("--paths", 100_003, "--json")
        command = (BLACK_SCHOLES, "spark", *CLUSTER, *conf, "--shards", 3, "--backend", "cuda")
        environment = os.environ | {"MITHRA_EMULATOR_LOG": str(log), "CUDA_VISIBLE_DEVICES": "1,2"}
        output = run(EMULATOR, "--devices", 3, *command, *flags, env=environment)
        self.assertEqual(bits(output), bits(run(BLACK_SCHOLES, *flags)))
        launches = [line.split() for line in log.read_text().splitlines() if "=launch" in line]
        self.assertEqual(
            {word for words in launches for word in words if "device=" in word}, {"device=1"}
        )

    def test_task_stays_among_the_gpus_that_the_cluster_granted(self):
        launcher = runpy.run_path(str(ROOT / "mithra-cluster" / "src" / "spark" / "launch.py"))
        for addresses, granted, visible in [
            (["3"], None, "3"),
            (["3"], "2,3", "3"),
            (["1", "0"], "GPU-a, GPU-b", "GPU-b,GPU-a"),
            (["5"], "2,3", "2,3"),
            (["0"], "", ""),
        ]:
            self.assertEqual(launcher["visible_gpus"](addresses, granted), visible)

    def test_emulated_gpu_and_cpu_share_one_job(self):
        flags = ("--paths", 300_007, "--sequence", "sobol")
        plan = run(BLACK_SCHOLES, "plan", "--shards", 5, *flags).splitlines(keepends=True)
        gpu = attempt(EMULATOR, BLACK_SCHOLES, "map", "--backend", "cuda", input="".join(plan[:3]))
        cpu = run(BLACK_SCHOLES, "map", "--backend", "cpu", input="".join(plan[2:]))
        self.assertIn("on cuda", gpu.stderr)
        output = run(BLACK_SCHOLES, "reduce", "--json", input=gpu.stdout + cpu)
        self.assertEqual(bits(output), bits(run(BLACK_SCHOLES, "--json", *flags)))
