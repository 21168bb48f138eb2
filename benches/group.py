#!/usr/bin/env python3
"""Times the example `group` against Polars and DuckDB, and under a budget of memory.

It needs what .ci/run installs, `benches/peers/setup.sh`, and 6 GB under `target`. Run nothing else meanwhile.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import (
    CORES,
    PEERS,
    ROOT,
    Timer,
    build,
    interleave,
    peak,
    processor,
    spread,
    timer,
    wall,
)

ROWS = 20_000_000
STATIONS = (PEERS / "venv" / "bin" / "python", ROOT / "benches" / "peers" / "stations.py")
FOLDER = PEERS / "stations"


def table(keys: int, suffix: str) -> Path:
    path = FOLDER / f"{keys}.{suffix}"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        wall(f"{STATIONS[0]} {STATIONS[1]} write {path} {ROWS} {keys}")
    return path


def command(group: str, *flags: object) -> list[object]:
    return [group, "--by=station", "--value=temperature", f"--output={FOLDER}/out.csv", *flags]


def whole(words: list[object]) -> Timer:
    """Our time is that of the whole process, which also writes and syncs its result."""
    return partial(wall, " ".join(map(str, words)))


def peers(group: str, rounds: int) -> Iterator[str]:
    yield "| File | Keys | mithra, s | Faster peer | Its time, s | Speed, over its |\n|---|---|---|---|---|---|"
    for suffix, keys in [(s, k) for s in ("csv", "parquet") for k in (400, 1_000_000)] + [
        ("csv.gz", 400)
    ]:
        path = table(keys, suffix)
        timers = {name: timer(*STATIONS, name.lower(), path) for name in ("Polars", "DuckDB")}
        name = min(timers, key=lambda name: timers[name]())
        (ours, theirs), ratio = interleave(whole(command(group, path)), timers[name], rounds)
        yield f"| {suffix} | {keys:,} | {ours:.2f} | {name} | {theirs:.2f} | {ratio} |"


def memory(group: str, rounds: int) -> Iterator[str]:
    yield "| Work | Against | Time, over that | Peaks, MB |\n|---|---|---|---|"
    few, many, budget = table(400, "csv"), table(10_000_000, "csv"), "--memory=256MB"
    cases: list[tuple[str, list[object], str, list[object]]] = [
        ("10⁷ keys in 256 MB", [many, budget], "No budget", [many]),
        ("Ten times the rows, 400 keys", [few] * 10, "One time", [few]),
        (
            "Ten times the rows, 10⁷ keys in 256 MB",
            [*[many] * 10, budget],
            "One time",
            [many, budget],
        ),
    ]
    for work, flags, against, others in cases:
        runs = [[peak(*command(group, *f)) for f in (flags, others)] for _ in range(rounds)]
        peaks = " and ".join(f"{max(run[side][0] for run in runs):,.0f}" for side in (0, 1))
        ratio = spread([ours[1] / theirs[1] for ours, theirs in runs])
        yield f"| {work} | {against} | {ratio} | {peaks} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["peers", "memory"])
    parser.add_argument("--rounds", type=int, default=7, help="pairs for each row")
    flags = parser.parse_args()
    group = build("--example=group", "--features=cloud,mpi,parquet")["group"]
    print(f"{processor()}, {CORES} cores.")
    for part in peers, memory:
        for row in part(group, flags.rounds) if flags.only in (None, part.__name__) else ():
            print(row, flush=True)


if __name__ == "__main__":
    main()
