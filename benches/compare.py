#!/usr/bin/env python3
"""Measures mithra against its peers in interleaved pairs, and prints a Markdown table.

The first run builds the peers into target/peers. Run nothing else meanwhile. Linux on x86-64 only.
"""

import argparse
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import CORES, PEERS, ROOT, Pair, Timer, build, compare, peak, processor, timer

PATHS = 400_000_000 * CORES


def mkl_baseline(*workload: object) -> Timer:
    """MKL on Philox on an Intel processor. Elsewhere MKL is slower, so it gets a handicap."""
    command = (PEERS / "bin" / "mkl", *workload, CORES)
    if "Intel" in processor():
        return timer(*command, OMP_PROC_BIND="true", BRNG="philox")
    fastest = timer(*command, OMP_PROC_BIND="true", BRNG="ars5", EXP="la")
    return lambda: fastest() / 1.3


def pairs(programs: dict[str, str]) -> Iterator[Pair]:
    def european(*flags: object, **env: str) -> Timer:
        return timer(programs["black_scholes"], "--json", "--paths", PATHS, *flags, **env)

    def once(name: str) -> Timer:
        return timer(programs["once"], name)

    rand = timer(PEERS / "bin" / "rayon_rand", "european", "f64", PATHS, CORES)
    single, avx2 = european("--precision", "f32"), european(MITHRA_SIMD="avx2")
    yield Pair(
        "European f64",
        PATHS,
        european(),
        "MKL baseline",
        mkl_baseline("european", "f64", PATHS),
        0.9,
    )
    yield Pair("European f64", PATHS, european(), "rayon with rand", rand, 3)
    yield Pair(
        "European f32", PATHS, single, "MKL baseline", mkl_baseline("european", "f32", PATHS), 0.7
    )
    yield Pair("European f64, AVX2 only", PATHS, avx2, "rayon with rand", rand, None)
    two, one = european("--threads", 2), european("--threads", 1)
    yield Pair("European f64, two threads", PATHS, two, "one thread", one, 1.8)
    mkl = (PEERS / "bin" / "mkl", "european", "f64", PATHS, CORES)
    sobol = timer(*mkl, OMP_PROC_BIND="true", BRNG="sobol", EXP="la")
    yield Pair(
        "European on Sobol", PATHS, european("--sequence", "sobol"), "MKL's Sobol", sobol, 0.8
    )
    price, steps = once("asian/price"), 252 * 2_000_000
    yield Pair(
        "Asian, 252 dates",
        steps,
        price,
        "MKL baseline",
        mkl_baseline("asian", "f64", 2_000_000),
        0.8,
    )
    yield Pair("Asian with five Greeks", steps, once("asian/greeks"), "its price", price, 1 / 4)
    many, one = once("trades/10000"), once("trades/one")
    yield Pair("10,000 trades of 10,000 paths", 10**8, many, "one trade", one, 1 / 3)
    for name, work, items in (
        ("sum-roots", "Sum of square roots", 200_000_000),
        ("sum-filtered", "Sum of square roots, filtered", 200_000_000),
        ("sum-hashes", "Sum of integer hashes", 200_000_000),
        ("sum-slice", "Sum of squares of a slice", 20_000_000),
    ):
        target = None if name == "sum-filtered" else 1 / 1.2
        yield Pair(work, items, once(f"{name}/mithra"), "rayon", once(f"{name}/rayon"), target)
    for keys in 100, 1_000_000:
        polars = timer(PEERS / "venv/bin/python", ROOT / "benches/peers/group_by.py", keys)
        work = f"Sum and mean by key, {keys:,} keys"
        yield Pair(work, 20_000_000, once(f"by-key/{keys}"), "Polars", polars, 1)


def cost(*command: object) -> str:
    return "{:.0f} MB | {:.1f} s".format(*peak(*command))


def write_words(path: Path) -> None:
    """Writes 1 GB of lines drawn evenly from 50,000 words."""
    rng = random.Random(0)
    words = [f"{''.join(rng.choices('etaoinshr', k=rng.randint(1, 6)))}{n}" for n in range(50_000)]
    block = "".join(" ".join(rng.choices(words, k=10)) + "\n" for _ in range(100_000)).encode()
    with path.open("wb") as file:
        while file.tell() < 1e9:
            file.write(block)


def memory(programs: dict[str, str]) -> Iterator[str]:
    yield "\n| Work | Peak memory | Time |\n|---|---|---|"
    for paths in "4e8", "4e9":
        yield f"| European, {paths} paths | {cost(programs['black_scholes'], '--paths', paths)} |"
    paper = cost(programs["black_scholes"], "--paper")
    yield f"| European, 4e9 paths by the paper's method | {paper} |"
    with tempfile.TemporaryDirectory() as folder:
        write_words(text := Path(folder) / "words.txt")
        yield f"| Word count, 1 GB of 50,000 words | {cost(programs['word_count'], text)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="only rows with this text; or memory")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs for each row")
    flags = parser.parse_args()
    subprocess.run([ROOT / "benches" / "peers" / "setup.sh", PEERS], check=True)
    programs = build("--examples", "--bench=once")
    print(f"{processor()}, {CORES} cores. Speeds are millions of items a second.\n")
    print(
        "| Work | mithra | Peer | Its speed | Ratio: median (range) | Target |\n" + "|---" * 6 + "|"
    )
    for pair in pairs(programs):
        if flags.filter in pair.work:
            print(compare(pair, flags.rounds), flush=True)
    if flags.filter in "memory":
        print(*memory(programs), sep="\n")


if __name__ == "__main__":
    main()
