#!/usr/bin/env python3
"""Measures what annealing gains and costs, topics against their peers, and the cost of --watch.

It needs `benches/peers/setup.sh`. Run nothing else meanwhile.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness import CORES, PEERS, ROOT, build, processor, spread

TOPICS = (PEERS / "venv" / "bin" / "python", ROOT / "benches" / "peers" / "topics.py")
STARTS, SEEDS = 20, 5
Programs = dict[str, str]


def result(*command: object) -> dict[str, Any]:
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return dict(json.loads(done.stdout))


def write(path: Path, rows: Iterator[list[float]]) -> Path:
    path.write_text("".join(",".join(f"{x:.5f}" for x in row) + "\n" for row in rows))
    return path


def uneven(seed: int, count: int, shape: tuple[int, int, float]) -> Iterator[list[float]]:
    """Unit normals about so many centres in a cube, whose shares of the points are log-normal."""
    (clusters, dimensions, side), rng = shape, random.Random(seed)
    centres = [[side * rng.random() for _ in range(dimensions)] for _ in range(clusters)]
    for centre in rng.choices(centres, [rng.lognormvariate(0, 1.2) for _ in centres], k=count):
        yield [rng.gauss(x) for x in centre]


def annealing(programs: Programs, folder: Path, _: int) -> Iterator[str]:
    yield "| Fit | Data | Over the median | Over the best | Within 1% of it | Time |"
    for name, count, shape, size in [
        ("kmeans", 5000, (50, 2, 100), 50),
        ("kmeans", 5000, (40, 8, 12), 40),
        ("kmeans", 5000, (60, 3, 40), 20),
        ("mds", 200, (12, 10, 20), 2),
        ("mds", 200, (20, 10, 20), 3),
    ]:
        field, ratios = "inertia" if name == "kmeans" else "raw_stress", []
        for seed in range(SEEDS):
            fit = (programs[name], write(folder / "x.csv", uneven(seed, count, shape)), "--json")
            plain = []
            for start in range(STARTS):
                if name == "kmeans":
                    plain.append(result(*fit, "--k", size, "--seed", start))
                else:
                    initial = write(folder / "start.csv", uneven(100 + start, count, (1, size, 0)))
                    plain.append(result(*fit, "--initial", initial))
            found = result(*fit, "--k" if name == "kmeans" else "--dimensions", size, "--anneal")
            usual, took = (statistics.median(p[key] for p in plain) for key in (field, "seconds"))
            best = min(each[field] for each in plain)
            ratios.append((found[field] / usual, found[field] / best, found["seconds"] / took))
        usuals, bests, times = zip(*ratios, strict=True)
        ranges = " | ".join(f"{min(each):.3f} to {max(each):.3f}" for each in (usuals, bests))
        near, data = sum(ratio <= 1.01 for ratio in bests), f"{shape[0]} clusters in {shape[1]}-D"
        yield f"| {name} {size} | {data} | {ranges} | {near} of {SEEDS} | {statistics.median(times):.0f} |"


def topics(programs: Programs, folder: Path, rounds: int) -> Iterator[str]:
    def ours(*flags: object) -> dict[str, Any]:
        saved = ("--topics=20", "--json", "--save", folder / "model.json")
        fitted = result(programs["topics"], folder / "fit.txt", *saved, *flags)
        return fitted | result(*TOPICS, "score", folder, folder / "model.json")

    subprocess.run([*TOPICS, "write", folder], check=True)
    yield "| Fit | Held-out perplexity | Time, s | Speed, over scikit-learn's |"
    yield f"| Planted | {result(*TOPICS, 'score', folder, folder / 'planted.json')['score']:.0f} | | |"
    runs = [
        {
            "scikit-learn, 10 passes": result(*TOPICS, "scikit-learn", folder, 10),
            "mithra, 3 rounds": ours("--max-rounds=3"),
            "mithra, to convergence": ours(),
            "tomotopy, 50 sweeps": result(*TOPICS, "tomotopy", folder, 50),
            "tomotopy, 200 sweeps": result(*TOPICS, "tomotopy", folder, 200),
        }
        for _ in range(rounds)
    ]
    for name in runs[0]:
        score, took = (
            statistics.median(r[name][key] for r in runs) for key in ("score", "seconds")
        )
        speeds = [run["scikit-learn, 10 passes"]["seconds"] / run[name]["seconds"] for run in runs]
        yield f"| {name} | {score:.0f} | {took:.1f} | {spread(speeds)} |"


def watched(*command: object) -> float:
    """The time of a fit, while this asks for its frames as a tab does."""
    words, pipe = [*map(str, command), "--watch"], subprocess.PIPE
    with subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True) as fit:
        assert fit.stderr
        address, live = fit.stderr.readline().split()[-1], {"number": 0, "ended": False}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while not live["ended"] and fit.poll() is None:
            time.sleep(0.2)
            with suppress(OSError), direct.open(f"{address}scene/{live['number']}") as answer:
                live = json.load(answer)["live"]
        return float(json.loads(fit.communicate()[0])["seconds"])


def watching(programs: Programs, folder: Path, rounds: int) -> Iterator[str]:
    yield "| Fit | Time with --watch, over that without |"
    for name, count, flags in [
        ("kmeans", 200_000, ("--k=200", "--max-rounds=60")),
        ("mds", 2000, ("--dimensions=3", "--steps=400")),
        ("gtm", 20_000, ("--max-rounds=40",)),
    ]:
        points = write(folder / "x.csv", uneven(0, count, (30, 16, 3)))
        fit = (programs[name], points, "--json", *flags)
        ratios = [watched(*fit) / result(*fit)["seconds"] for _ in range(3 * rounds)]
        yield f"| {name}, {count:,} points | {spread(ratios)} |"


def main() -> None:
    parts = {part.__name__: part for part in (annealing, topics, watching)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=parts)
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs of each fit")
    flags = parser.parse_args()
    programs = build(*(f"--example={name}" for name in ("kmeans", "mds", "gtm", "topics")))
    print(f"{processor()}, {CORES} cores.")
    with tempfile.TemporaryDirectory() as folder:
        for name in [flags.only] if flags.only else parts:
            for row in parts[name](programs, Path(folder), flags.rounds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
