#!/usr/bin/env python3
"""Times Spark and MPI on one, two and three hosts that are network namespaces of this machine.

It needs what .ci/run installs, and `benches/peers/setup.sh`. Run nothing else meanwhile.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from group import table
from harness import CORES, ROOT, build, processor

# The hosts share this machine's cores, so their links are slowed until those are the limit.
MEGABITS, COPIES, ROUNDS = 200, 2, 3
COLUMNS = ("--by=station", "--value=temperature")


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(ROUNDS))


def rows(examples: Path, hosts: Any, flags: list[str]) -> Iterator[str]:  # noqa: ANN401
    def timed(verb: str, *words: str) -> float:
        def once() -> float:
            start, command = time.perf_counter(), [str(examples / "group"), verb, *words, *COLUMNS]
            subprocess.run(command, env=hosts.environment, check=True, capture_output=True)
            return time.perf_counter() - start

        return median(once)

    objects = ["s3://bucket/large.csv"] * COPIES
    yield f"| `plan`, which counts the rows | {timed('plan', *objects):.1f} s |"
    hosts.start_spark_master()
    for count, host in enumerate(hosts.hosts, 1):
        host.limit(MEGABITS)
        hosts.start_spark_worker(host)
        hosts.wait_for_spark_workers(count)
        for work, inputs in ("one row", ["s3://bucket/small.csv"]), ("all rows", objects):
            yield f"| Spark on {count}, {work} | {timed('spark', *inputs, *flags):.1f} s |"

    hosts.environment["OMPI_MCA_mpi_yield_when_idle"] = "1"
    hosts.start_slurm()
    fit = [examples / "kmeans", "s3://bucket/points.csv", "--k=20", "--threads=1", "--json"]
    for count in 1, 2, 3:

        def a_round(count: int = count) -> float:
            result = json.loads(hosts.slurm("srun", "--mpi=pmix", f"-N{count}", *fit).stdout)
            return float(result["seconds"] / result["iterations"])

        yield f"| A round of k-means on {count} | {median(a_round) * 1e3:.2f} ms |"


def main() -> None:
    if "MITHRA_EXAMPLES" not in os.environ:
        built = build("--example=group", "--example=kmeans", "--features=cloud,mpi,parquet")
        os.environ["MITHRA_EXAMPLES"] = str(Path(built["group"]).parent)
        os.environ["PYTHONPATH"] = str(ROOT / "tests" / "engines")
        os.execl(script := ROOT / "scripts" / "in-private-network", script, sys.argv[0])
    from hosts import HEAD, cluster, spark_flags
    from stores import Amazon

    store, large = Amazon(HEAD), table(400, "csv")
    points = "".join(f"{n * 0.6180339887 % 1},{n * n * 0.7548776662 % 1}\n" for n in range(30_000))
    with (
        tempfile.TemporaryDirectory() as folder,
        cluster(folder, store.environment()) as hosts,
        tempfile.TemporaryDirectory() as data,
        store.serve(data),
    ):
        store.put("large.csv", large.read_bytes())
        store.put("small.csv", b"station,temperature\na,1\n")
        store.put("points.csv", points.encode())
        size = f"{COPIES * large.stat().st_size / 1e6:.0f} MB"
        print(f"{processor()}, {CORES} cores; {size} over links of {MEGABITS} Mbit/s.\n")
        for row in rows(Path(os.environ["MITHRA_EXAMPLES"]), hosts, spark_flags()):
            print(row, flush=True)


if __name__ == "__main__":
    main()
