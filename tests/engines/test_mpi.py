"""The examples under Open MPI, and k-means on emulated GPUs."""

import json
import os
import random
import signal
import tempfile
import time
import unittest
from pathlib import Path

from programs import EMULATOR, EXAMPLES, attempt, descendants, mpirun, run, start

VARYING = ("seconds", "ranks", "resumed_iterations")
# Through MPI's profiling interface, this makes a library grant less than it is asked for.
GRANTING_LESS = """
#include <mpi.h>
int MPI_Init_thread(int *count, char ***words, int asked, int *granted) {
    return PMPI_Init_thread(count, words, LEVEL, granted);
}
"""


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
            ("kmeans", self.points, "--k", 5, "--anneal"),
            ("mds", "--dissimilarities", matrix, "--anneal"),
            ("topics", fasta, "--topics", 3),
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

    def test_copies_that_mpi_does_not_join_write_nothing(self):
        self.write_points(10)
        out = self.folder / "out.csv"
        # These are what MPICH's launcher and a bare PMIx one set, which Open MPI does not answer to.
        for launcher in ({"PMI_RANK": "0", "PMI_SIZE": "2"}, {"PMIX_RANK": "1"}):
            command = (EXAMPLES / "kmeans", self.points, "--k", 2, "--output", out)
            done = attempt(*command, env=os.environ | launcher)
            self.assertIn("but MPI says rank 0 of 1", done.stderr)
            self.assertTrue(done.returncode == 1 and not out.exists())

    def test_launcher_that_gives_only_ranks_makes_one_job(self):
        self.write_points(600)
        *launch, program = mpirun(2, "kmeans")
        bare = ("env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE", program)
        output = run(*launch, *bare, self.points, "--k", 2, "--json")
        self.assertEqual(json.loads(output)["ranks"], 2)

    def test_thread_level_that_mpi_grants_is_checked(self):
        self.write_points(600)
        source, library = self.folder / "level.c", self.folder / "level.so"
        source.write_text(GRANTING_LESS)
        for level, status in ("MPI_THREAD_SINGLE", 1), ("MPI_THREAD_FUNNELED", 0):
            run("mpicc", "-shared", "-fPIC", f"-DLEVEL={level}", source, "-o", library)
            *launch, program = mpirun(2, "kmeans")
            done = attempt(*launch, "-x", f"LD_PRELOAD={library}", program, self.points, "--k", 2)
            self.assertEqual((done.returncode, level in done.stderr), (status, status == 1))

    def test_file_that_fails_leaves_the_ranks_in_step(self):
        self.write_points(600)
        plot = self.folder / "plot.svg"
        flags = ("--k", 2, "--output", "/dev/full", "--plot", plot)
        done = attempt(*mpirun(2, "kmeans", self.points, *flags))
        self.assertIn("error: /dev/full cannot be written", done.stderr)
        self.assertTrue("inertia" in done.stdout and plot.read_text().count("<circle") > 600)

    def test_total_of_the_rows_of_all_ranks_is_refused(self):
        self.points.write_text("name,x\nTotal,1100\n" + "p,1\n" * 1100)
        done = attempt(*mpirun(3, "kmeans", self.points, "--k", 1))
        self.assertIn("line 2 is labelled as a total", done.stderr)

    def test_kmeans_on_an_emulated_gpu_for_each_rank_has_the_bits_of_the_cpu(self):
        self.write_points(3001)
        flags = (self.points, "--k", 4, "--max-rounds", 4, "--json")
        on_gpus = run(EMULATOR, *mpirun(2, "kmeans", *flags, "--backend", "cuda"))
        self.assertEqual(stable(on_gpus), stable(run(EXAMPLES / "kmeans", *flags)))
