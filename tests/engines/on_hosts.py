"""Spark standalone, and MPI under Slurm, on three hosts that come and go. `scripts/check-hosts` runs it."""

import io
import json
import tempfile
import unittest
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from hosts import HEAD, cluster, spark_flags
from programs import EXAMPLES, run, start, wait_for
from stores import BUCKET, Amazon

COLUMNS = ("--by=station", "--value=temperature")


class Hosts(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.store = Amazon(HEAD)
        self.cluster = self.enterContext(cluster(self.folder, self.store.environment()))
        self.enterContext(self.store.serve(self.enterContext(tempfile.TemporaryDirectory())))

    def test_spark_worker_joins_in_mid_run_and_another_is_cut_off(self):
        rng, count, copies = np.random.default_rng(0), 1_500_000, 40
        stations = pl.Series(rng.integers(500, size=count)).cast(pl.String) + "\n"
        frame = pl.DataFrame({"station": stations, "temperature": rng.normal(0, 9, count).round(1)})
        frame.write_csv(local := self.folder / "t.csv")
        self.store.put("t.csv", local.read_bytes())
        first, cut, late = hosts = self.cluster.hosts
        self.cluster.start_spark_master()
        for host in hosts:
            # The job must last until the third worker is up.
            host.limit(100)
        for host in first, cut:
            self.cluster.start_spark_worker(host)
        self.cluster.wait_for_spark_workers(2)

        out = ("--output", f"s3://{BUCKET}/out.csv")
        command = (EXAMPLES / "group", "spark", *[f"s3://{BUCKET}/t.csv"] * copies, *COLUMNS, *out)
        with start(*command, *spark_flags(), env=self.cluster.environment) as job:

            def is_mapping(host):
                self.assertIsNone(job.poll(), job.poll() and job.stderr.read())
                return host.is_running("group map")

            try:
                wait_for(lambda: is_mapping(first), self.cluster.tail)
                self.cluster.start_spark_worker(late)
                wait_for(lambda: is_mapping(late), self.cluster.tail)
                wait_for(lambda: is_mapping(cut), self.cluster.tail)
                cut.cut_off()
                _, errors = job.communicate(timeout=400)
            finally:
                job.kill()
        self.assertEqual(job.returncode, 0, errors)
        self.assertIn("failed and retried", errors)
        alone = run(EXAMPLES / "group", *[local] * copies, *COLUMNS, "--backend=serial")
        self.assertEqual(self.store.get("out.csv").decode(), alone)

    def test_slurm_resumes_kmeans_on_two_hosts_when_the_first_is_lost(self):
        points = pl.DataFrame(np.random.default_rng(0).random((200_000, 8)))
        points.write_parquet(data := io.BytesIO())
        self.store.put("points.parquet", data.getvalue())
        fit = (EXAMPLES / "kmeans", f"s3://{BUCKET}/points.parquet", "--k=200", "--json")
        saving = f"--checkpoint=s3://{BUCKET}/fit.ckpt --checkpoint-every=0.2 --threads=1"
        script = f"#!/bin/sh\nsrun --mpi=pmix {' '.join(map(str, fit))} {saving} > result\n"
        self.cluster.environment["OMPI_MCA_mpi_yield_when_idle"] = "1"
        self.cluster.start_slurm()
        submitted = self.cluster.slurm("sbatch", "--nodes=2-3", "--requeue", input=script)
        self.assertEqual(submitted.returncode, 0, submitted.stderr)

        saves, result = set(), self.folder / "result"

        def has_saved_rounds():
            with suppress(Exception):
                saves.add(self.store.get("fit.ckpt"))
            return len(saves) > 3

        def logs():
            return self.cluster.tail() + "".join(p.read_text() for p in self.folder.glob("slurm-*"))

        wait_for(has_saved_rounds, logs)
        self.assertTrue(all(host.is_running("kmeans") for host in self.cluster.hosts))
        self.cluster.hosts[0].power_off()
        self.assertEqual(result.read_text(), "")
        wait_for(lambda: result.read_text().endswith("\n"), logs, 400)
        resumed = json.loads(result.read_text())
        alone = json.loads(run(*fit, "--threads=1", env=self.cluster.environment))
        self.assertEqual(resumed["ranks"], 2)
        self.assertTrue(0 < resumed["resumed_iterations"] < resumed["iterations"])
        varying = {"seconds": 0, "ranks": 0, "resumed_iterations": 0}
        self.assertEqual(resumed | varying, alone | varying)
