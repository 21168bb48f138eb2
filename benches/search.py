#!/usr/bin/env python3
"""Times the stored index on 1 GB of made-up prose, against SQLite's FTS5.

It needs `benches/peers/setup.sh` and 5 GB under `target`. Run nothing else meanwhile.
"""

import argparse
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial

from harness import CORES, PEERS, ROOT, build, interleave, peak, processor, timer

FOLDER = PEERS / "prose"
TEXT, INDEX, DATABASE = (FOLDER / name for name in ("text", "index", "fts5.db"))
PEER = (PEERS / "venv" / "bin" / "python", ROOT / "benches" / "peers" / "prose.py")
# Phrases, by their words' ranks.
QUERIES = {
    "A rare word": [[50_000]],
    "Two middling words": [[100], [300]],
    "A middling phrase": [[20, 100]],
    "The commonest word": [[0]],
    "The two commonest": [[0], [1]],
    "Those as a phrase": [[1, 0]],
    "A phrase of the five commonest": [[4, 3, 2, 1, 0]],
}


def process(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return time.perf_counter() - start


def queries(search: str, rounds: int) -> Iterator[str]:
    yield "| Query | mithra, ms | FTS5, ms | Speed, over its |\n|---|---|---|---|"
    for name, phrases in QUERIES.items():
        words = [subprocess.getoutput(shlex.join(map(str, (*PEER, "words", *p)))) for p in phrases]
        query = " ".join(f'"{phrase}"' for phrase in words)
        ours, peer = partial(process, search, INDEX, query), timer(*PEER, "query", DATABASE, query)
        ours()
        (own, theirs), ratio = interleave(ours, peer, rounds)
        yield f"| {name} | {own * 1e3:.0f} | {theirs * 1e3:,.1f} | {ratio} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    programs = build("--features=search", "--example=inverted_index", "--example=search")
    print(f"{processor()}, {CORES} cores\n")
    if not DATABASE.exists():
        process(*PEER, "write", TEXT)
        print(f"FTS5 builds in {timer(*PEER, 'build', DATABASE, TEXT)():.0f} s, on one thread")
    shutil.rmtree(INDEX, ignore_errors=True)
    megabytes, seconds = peak(programs["inverted_index"], TEXT, "--save", INDEX)
    stored = sum(path.stat().st_size for path in INDEX.iterdir()) / 1e6
    print(f"mithra builds {stored:,.0f} MB in {seconds:.0f} s, with a peak of {megabytes:.0f} MB\n")
    for row in queries(programs["search"], rounds):
        print(row, flush=True)


if __name__ == "__main__":
    main()
