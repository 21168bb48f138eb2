#!/usr/bin/env python3
"""Measures mithra against its peers in interleaved pairs, and prints a Markdown table.

The first run builds the peers into target/peers. Run nothing else meanwhile. It needs Linux on
x86-64, Open MPI, and for Dr.Jit LLVM 17 or later, whose library DRJIT_LIBLLVM_PATH may name.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import CORES, PEERS, ROOT, Pair, Timer, build, compare, peak, processor, timer

PATHS = 400_000_000 * CORES
SURFACE = ROOT / "tests/reference/local_vol_surface.csv"
# The plain run that stands beside multilevel has four times the tolerance, and so fewer paths.
PLAIN_SHARE = 16


def mkl_baseline(*workload: object) -> Timer:
    """MKL on Philox on an Intel processor. Elsewhere MKL is slower, so it gets a handicap."""
    command = (PEERS / "bin" / "mkl", *workload, CORES)
    if "Intel" in processor():
        return timer(*command, OMP_PROC_BIND="true", BRNG="philox")
    fastest = timer(*command, OMP_PROC_BIND="true", BRNG="ars5", EXP="la")
    return lambda: fastest() / 1.3


def python(script: str, *arguments: object) -> Timer:
    return timer(PEERS / "venv/bin/python", ROOT / "benches/peers" / script, *arguments)


def monte_carlo(programs: dict[str, str]) -> Iterator[Pair]:
    def european(*flags: object, **env: str) -> Timer:
        return timer(programs["black_scholes"], "--json", "--paths", PATHS, *flags, **env)

    def once(name: str, **env: str) -> Timer:
        return timer(programs["once"], name, **env)

    steps, price = 252 * 2_000_000, once("asian/price")
    for work, items, peer, ours in (
        ("European f64", PATHS, ("european", "f64", PATHS), european),
        (
            "European f32",
            PATHS,
            ("european", "f32", PATHS),
            partial(european, "--precision", "f32"),
        ),
        ("Asian, 252 dates", steps, ("asian", "f64", 2_000_000), partial(once, "asian/price")),
    ):
        rand = timer(PEERS / "bin" / "rayon_rand", *peer, CORES)
        yield Pair(work, items, ours(), "MKL baseline", mkl_baseline(*peer))
        yield Pair(f"{work}, AVX2 only", items, ours(MITHRA_SIMD="avx2"), "rayon with rand", rand)
    two, one = european("--threads", 2), european("--threads", 1)
    yield Pair("European f64, two threads", PATHS, two, "one thread", one)
    mkl = (PEERS / "bin" / "mkl", "european", "f64", PATHS, CORES)
    sobol = timer(*mkl, OMP_PROC_BIND="true", BRNG="sobol", EXP="la")
    yield Pair("European on Sobol", PATHS, european("--sequence", "sobol"), "MKL's Sobol", sobol)
    for work, name, dates, paths in (
        ("Heston, 32 steps", "heston", 32, 1 << 22),
        ("Autocallable, 12 dates", "autocallable", 12, 1 << 25),
    ):
        yield Pair(work, dates * paths, once(name), "Dr.Jit", python("paths.py", name, paths))
    yield Pair("Asian with five Greeks", steps, once("asian/greeks"), "its price", price)
    many, one = once("trades/10000"), once("trades/one")
    yield Pair("10,000 trades of 10,000 paths", 10**8, many, "one trade", one)
    shared = once("trades/shared")
    yield Pair("10,000 trades, in sets of 100 that share paths", 10**8, shared, "one trade", one)
    for dates_are in "daily", "monthly":
        flat, dated, risks = (once(f"{dates_are}-asian/{w}") for w in ("flat", "dated", "risks"))
        yield Pair(f"Dated Asian, {dates_are}", 252 << 20, dated, "the flat one", flat)
        yield Pair(
            f"Dated Asian, {dates_are}, with all risks", 252 << 20, risks, "its price", dated
        )


def simulations(once: Callable[[str], Timer]) -> Iterator[Pair]:
    peer = partial(python, "simulations.py")
    photons, paths, fewer = 1 << 22, 1 << 19, 1 << 17
    for name in "Dr.Jit", "Numba":
        yield Pair("Photons", photons, once("photons/plain"), name, peer("photons", name, photons))
    tallied, plain = once("photons/tallied"), once("photons/plain")
    yield Pair("Photons, with a tally of 100 bins", photons, tallied, "no tally", plain)
    price, vegas = once("local-vol/price"), once("local-vol/vegas")
    for name in "Dr.Jit", "JAX", "Numba":
        yield Pair("Local volatility", 156 * paths, price, name, peer("price", name, paths))
    work = "Local volatility, with 1,080 vegas"
    yield Pair(work, 156 * fewer, vegas, "its price", scaled(price, fewer / paths))
    for name in "Dr.Jit", "JAX":
        yield Pair(work, 156 * fewer, vegas, name, peer("vegas", name, fewer))


def multilevel(once: Callable[[str], Timer], rounds: int) -> Iterator[str]:
    times = [(once("multilevel/levels")(), once("multilevel/plain")()) for _ in range(rounds)]
    levels, plain = map(statistics.median, zip(*times, strict=True))
    yield f"\nMultilevel takes {levels:.2f} s, and plain sampling {PLAIN_SHARE * plain:.1f} s."


def plain_rust(once: Callable[[str], Timer]) -> Iterator[Pair]:
    for name, work, items in (
        ("sum-roots", "Sum of square roots", 200_000_000),
        ("sum-filtered", "Sum of square roots, filtered", 200_000_000),
        ("sum-hashes", "Sum of integer hashes", 200_000_000),
        ("sum-slice", "Sum of squares of a slice", 20_000_000),
    ):
        yield Pair(work, items, once(f"{name}/mithra"), "rayon", once(f"{name}/rayon"))
    for keys in 100, 1_000_000:
        work = f"Sum and mean by key, {keys:,} keys"
        yield Pair(work, 20_000_000, once(f"by-key/{keys}"), "Polars", python("group_by.py", keys))


def composition(once: Callable[[str], Timer]) -> Iterator[Pair]:
    paths, rows = 1 << 27, 20_000_000
    for work, items, ours, peer_name, peer in (
        ("vec![(Sum, Histogram)]", paths, "roots/vec", "the tuple", "roots/tuple"),
        ("The same on a kernel", paths, "payoffs/vec", "the tuple", "payoffs/tuple"),
        ("(Moments, Max)", paths, "payoffs/moments-and-max", "Moments", "european/f64"),
        (
            "(ByKey(Sum), Count), 4,000,000 keys",
            rows,
            "keys-4000000/with-count",
            "ByKey(Sum)",
            "keys-4000000/alone",
        ),
        (
            "ByKey(Sum), 10,000 keys",
            rows,
            "keys-10000/alone",
            "(ByKey(Sum), Count)",
            "keys-10000/with-count",
        ),
        (
            "An array at a run-time index",
            rows,
            "array/run-time-index",
            "a fixed index",
            "array/fixed-index",
        ),
    ):
        yield Pair(work, items, once(ours), peer_name, once(peer))


def mining(once: Callable[[str], Timer]) -> Iterator[Pair]:
    for work, items, ours, peer_name, peer in (
        ("k-means f64", 20_000_000, "kmeans/f64", "scikit-learn", "float64"),
        ("k-means f32", 20_000_000, "kmeans/f32", "scikit-learn", "float32"),
        ("SMACOF", 50 * 2000**2, "smacof", "scikit-learn", "smacof"),
        ("Alignment, 2,016 pairs of 500", 2016 * 500**2, "align/short", "parasail", "short"),
        ("Alignment, one pair of 20,000", 20_000**2, "align/long", "parasail", "long"),
    ):
        yield Pair(work, items, once(ours), peer_name, python("mining.py", peer))
    for work, items, whole, tenth in (
        ("k-means", 20_000_000, "kmeans/f64", "kmeans/tenth"),
        ("GTM", 1_000_000, "gtm/whole", "gtm/tenth"),
        ("MDS interpolation", 50_000, "interpolate/whole", "interpolate/tenth"),
    ):
        yield Pair(
            f"{work}, ten times the points",
            items,
            once(whole),
            "a tenth, ten times",
            scaled(once(tenth), 10),
        )


def scaled(seconds: Timer, factor: float) -> Timer:
    return lambda: factor * seconds()


def latency(programs: dict[str, str], rounds: int) -> Iterator[str]:
    yield "\n| Work | Time |\n|---|---|"
    ranks = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2, programs["rounds"])
    for work, seconds in (
        (
            "A job of 1,000 paths, traced and run",
            scaled(timer(programs["once"], "small-job"), 1 / 20_000),
        ),
        ("An empty round", timer(programs["rounds"])),
        ("An empty round on two MPI ranks", timer(*ranks)),
    ):
        yield f"| {work} | {1e6 * statistics.median(seconds() for _ in range(rounds)):.1f} µs |"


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
    for paths in "1e5", "1e6":
        vegas = cost(programs["local_vol"], SURFACE, "--vegas", "--paths", paths)
        yield f"| Local volatility with 1,080 vegas, {paths} paths | {vegas} |"
    with tempfile.TemporaryDirectory() as folder:
        write_words(text := Path(folder) / "words.txt")
        yield f"| Word count, 1 GB of 50,000 words | {cost(programs['word_count'], text)} |"
        rng = random.Random(0)
        with text.open("w") as file:
            for _ in range(1_000_000):
                print(*(f"{rng.random():.6f}" for _ in range(16)), sep=",", file=file)
        for precision, size in ("f64", 128), ("f32", 64):
            command = (
                programs["kmeans"],
                text,
                "--k",
                64,
                "--max-rounds",
                20,
                "--precision",
                precision,
            )
            yield f"| k-means from CSV, {size} MB of {precision} points | {cost(*command)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        help="only rows with this text; or multilevel, latency or memory",
    )
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs for each row")
    flags = parser.parse_args()
    subprocess.run([ROOT / "benches" / "peers" / "setup.sh", PEERS], check=True)
    programs = build("--examples", "--bench=once", "--bench=rounds", "--features=mpi")
    print(f"{processor()}, {CORES} cores. Speeds are millions of items a second.\n")
    print("| Work | mithra | Peer | Its speed | Ratio: median (range) |\n" + "|---" * 5 + "|")
    once = partial(timer, programs["once"])
    tables = simulations, plain_rust, composition, mining
    for pair in (*monte_carlo(programs), *(pair for table in tables for pair in table(once))):
        if flags.filter in pair.work:
            print(compare(pair, flags.rounds), flush=True)
    if flags.filter in "multilevel":
        print(*multilevel(once, flags.rounds))
    if flags.filter in "latency":
        print(*latency(programs, flags.rounds), sep="\n")
    if flags.filter in "memory":
        print(*memory(programs), sep="\n")


if __name__ == "__main__":
    main()
