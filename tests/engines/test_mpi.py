"""The examples under Open MPI, and k-means on emulated GPUs."""

import json
import os
import random
import signal
import tempfile
import time
import unittest
from pathlib import Path

from programs import EMULATOR, EXAMPLES, attempt, descendants, run, start

VARYING = ("seconds", "ranks", "resumed_iterations")


def mpirun(ranks, program, *flags):
    # The tests are root in a network of their own, and may have more ranks than cores.
    launch = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
    return (*launch, "--mca", "mpi_yield_when_idle", 1, "-n", ranks, EXAMPLES / program, *flags)


def stable(output):
    results = map(json.loads, output.splitlines())
    return [{k: v for k, v in result.items() if k not in VARYING} for result in results]


class Mpi(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.points = self.folder / "points.csv"

    def write_points(self, count):
        rng = random.Random(0)
        rows = (f"{rng.random()},{rng.random()},{rng.random()},p{n}\n" for n in range(count))
        self.points.write_text("x,y,z,name\n" + "".join(rows))

    def test_each_application_gives_the_same_bits_on_one_two_and_three_ranks(self):
        self.write_points(1100)
        fasta, matrix, out = (self.folder / name for name in ("a.fasta", "d.csv", "out.csv"))
        fasta.write_text(run(EXAMPLES / "families", "--members", 20))
        run(EXAMPLES / "align", fasta, "--output", matrix)
        for program, *flags in (
            ("kmeans", self.points, "--k", 5),
            ("kmeans", self.points, "--k", 5, "--precision", "f32"),
            ("mds", self.points, "--steps", 5, "--sample", 600),
            ("mds", "--dissimilarities", matrix),
            ("gtm", self.points, "--max-rounds", 5),
            ("align", fasta),
        ):
            flags += ["--json", "--output", out]
            alone = stable(run(EXAMPLES / program, *flags)), out.read_text()
            for ranks in 1, 2, 3:
                with self.subTest(program=program, ranks=ranks):
                    output = run(*mpirun(ranks, program, *flags))
                    self.assertEqual((stable(output), out.read_text()), alone)
                    self.assertTrue(program == "align" or json.loads(output)["ranks"] == ranks)

    def test_killed_rank_ends_the_job_and_another_number_resume(self):
        self.write_points(2000)
        saved = self.folder / "fit.ckpt"
        flags = (self.points, "--steps", 400, "--json")
        saving = (*flags, "--checkpoint", saved, "--checkpoint-every", 0.01)
        with start(*mpirun(3, "mds", *saving)) as job:
            # The first save is of the start, so the third version of the file has a round.
            versions = set()
            while len(versions) < 3:
                self.assertIsNone(job.poll(), "it ended before it had saved a round")
                versions |= {saved.read_bytes()} if saved.exists() else set()
                time.sleep(0.002)
            ranks = [pid for pid, words in descendants(job.pid) if words[0].endswith("/mds")]
            os.kill(ranks[-1], signal.SIGKILL)
            output, _ = job.communicate(timeout=120)
        self.assertTrue(job.returncode != 0 and "raw_stress" not in output)
        resumed = run(*mpirun(2, "mds", *saving))
        self.assertTrue(0 < json.loads(resumed)["resumed_iterations"] < 400)
        self.assertEqual(stable(resumed), stable(run(EXAMPLES / "mds", *flags)))

    def test_error_on_the_last_rank_ends_the_job_with_its_message(self):
        self.write_points(1100)
        self.points.write_text(self.points.read_text() + "1,oops,3,p\n")
        done = attempt(*mpirun(3, "kmeans", self.points, "--k", 2))
        self.assertEqual((done.returncode, done.stderr.count("error: ")), (1, 1), done.stderr)
        self.assertRegex(done.stderr, r'error: rank 2: .*line 1102, column "y"')

    def test_kmeans_on_an_emulated_gpu_for_each_rank_has_the_bits_of_the_cpu(self):
        self.write_points(3001)
        flags = (self.points, "--k", 4, "--max-rounds", 4, "--json")
        on_gpus = run(EMULATOR, *mpirun(2, "kmeans", *flags, "--backend", "cuda"))
        self.assertEqual(stable(on_gpus), stable(run(EXAMPLES / "kmeans", *flags)))
