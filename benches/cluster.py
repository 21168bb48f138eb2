#!/usr/bin/env python3
"""Measures what checkpoints, shards and Spark add to the reference job. Run nothing else meanwhile.

The Spark rows need Java 17, and pyspark in PYSPARK_PYTHON or python3.
"""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import CORES, ROOT, build, peak, processor, wall


def ratio(ours: str, local: str, rounds: int) -> str:
    """The machine drifts, so the two take turns at going first."""
    ratios = []
    for turn in range(rounds):
        times = {script: wall(script) for script in (ours, local)[:: (-1) ** turn]}
        ratios.append(times[ours] / times[local])
    return f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f}) of the local run's time"


def median(script: str, rounds: int) -> float:
    return statistics.median(wall(script) for _ in range(rounds))


def pipes(program: str, folder: Path, rounds: int) -> Iterator[tuple[str, str]]:
    file, lines = folder / "run.ckpt", folder / "lines"
    saving = f"rm -f {file}; {program} --checkpoint {file} --checkpoint-every"
    yield "A checkpoint each second", ratio(f"{saving} 1", program, rounds)
    yield "A checkpoint each 20 ms", ratio(f"{saving} 0.02", program, rounds)
    sharded = f"{program} plan --shards 64 | {program} map | tee {lines} | {program} reduce"
    yield "64 shards through pipes", ratio(sharded, program, rounds)
    yield "The longest of their lines", f"{max(map(len, lines.read_bytes().splitlines())):,} bytes"
    one = f"{program} plan --shards 1 --paths 1 > {lines}; for _ in $(seq 100); do {program} map < {lines}; done"
    yield "Starting a mapper", f"{median(one, rounds) * 10:.1f} ms"
    for shards in 10_000, 100_000:
        # Uneven shards have the most pieces, and a shuffle leaves the most of them waiting.
        plan = f"{program} plan --shards {shards} --paths {shards * 1003}"
        wall(f"{plan} | {program} map | shuf > {lines}")
        megabytes, seconds = min(peak(program, "reduce", stdin=lines) for _ in range(rounds))
        yield f"`reduce` of {shards:,} shuffled shards", f"{seconds:.2f} s, {megabytes:.0f} MB"


def files(program: str, folder: Path) -> Iterator[tuple[str, str]]:
    plan, lines = folder / "plan", folder / "lines"
    for count in 5_000, 50_000:
        for number in range(count):
            (folder / f"{number:05}.txt").write_text("to be or not to be\n")
        shards = count // 50
        wall(
            f"cd {folder}; {program} plan --shards {shards} *.txt | tee {plan} | {program} map > {lines}"
        )
        sizes = " and ".join(f"{path.stat().st_size / 1e6:.1f} MB" for path in (plan, lines))
        yield f"The plan and shard lines of {count:,} files in {shards:,} shards", sizes


def spark(program: str, rounds: int) -> Iterator[tuple[str, str]]:
    command = f"{program} spark --master 'local-cluster[2,1,1024]' --paths 1000 --shards"
    few, many = (median(f"{command} {shards}", min(rounds, 3)) for shards in (2, 202))
    yield "Spark: start, one stage of two empty tasks, and stop", f"{few:.1f} s"
    yield "Spark: each further task, on its core", f"{(many - few) / 100 * 1e3:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["pipes", "files", "spark"])
    parser.add_argument("--rounds", type=int, default=7, help="runs for each row")
    flags = parser.parse_args()
    built = build("--example=black_scholes", "--example=word_count")
    program = built["black_scholes"]
    print(f"{processor()}, {CORES} cores.\n\n| Work | Cost |\n|---|---|")
    # The system's temporary folder may be in memory, where a sync is free.
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        parts = {
            "pipes": pipes(program, Path(folder), flags.rounds),
            "files": files(built["word_count"], Path(folder)),
            "spark": spark(program, flags.rounds),
        }
        for name, rows in parts.items():
            for work, cost in rows if flags.only in (None, name) else ():
                print(f"| {work} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
