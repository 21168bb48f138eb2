#!/usr/bin/env python3
"""Times the Python package: against Rust, from a cold start, on small runs, and under Ctrl-C.

Run it with an interpreter that has mithra and `peers/requirements.txt`.
"""

import argparse
import os
import re
import signal
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import mithra
import numpy as np
from harness import CORES, ROOT, Pair, Timer, build, compare, interleave, processor, timer
from mithra import finance, mining
from python_kernels import european, local_vol, photon

Run = Callable[[], object]


def timed(run: Run) -> Timer:
    """After a warm-up, as `once` does it."""
    return lambda: timeit.repeat(run, number=1, repeat=2)[1]


def against_rust(rounds: int) -> Iterator[str]:
    once = build("--bench=once")["once"]
    job = mithra.Job(range(2**27)).apply(european).aggregate(mithra.Moments())
    rows: dict[str, tuple[int, Run]] = {
        "european/f64": (2**27, job.run),
        "photons/tallied": (2**22, lambda: mithra.estimate(photon, 2**22)),
        "local-vol/vegas": (156 << 17, lambda: mithra.estimate(local_vol, 2**17, gradient=True)),
    }
    for name, (items, run) in rows.items():
        yield compare(Pair(name, items, timed(run), "Rust", timer(once, name)), rounds)


def cold(rounds: int) -> Iterator[str]:
    ours = timer(sys.executable, ROOT / "benches/peers/cold.py", "mithra")
    for name in "Numba", "JAX", "Dr.Jit and NumPy", "Dr.Jit":
        peer = timer(sys.executable, ROOT / "benches/peers/cold.py", name)
        peer()  # It fills its cache.
        (own, theirs), ratio = interleave(ours, peer, rounds)
        yield f"| A cold start | {1e3 * own:.0f} ms | {name} | {1e3 * theirs:.0f} ms | {ratio} |"


def again(rounds: int) -> Iterator[str]:
    vols = iter(np.linspace(0.1, 0.3, 2000 * rounds).tolist())
    job = mithra.Job(range(1000)).aggregate(mithra.Moments())
    rows: dict[str, Run] = {
        "job": lambda: job.apply(european(vol=next(vols))).run(),
        "estimate": lambda: mithra.estimate(european(vol=next(vols)), 1000),
    }
    for name, run in rows.items():
        each = statistics.median(timeit.repeat(run, number=1000, repeat=rounds))
        yield f"| A new parameter on 1,000 paths: {name} | {1e3 * each:.0f} µs |"


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-6


def memory(_: int) -> Iterator[str]:
    column = np.arange(125e6)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before = peak_megabytes()
    mithra.Job(column).apply(lambda k, x: np.sqrt(x)).aggregate(mithra.Moments()).run()
    yield f"| More memory, for a column of 1 GB | {peak_megabytes() - before:.1f} MB |"


def delay(run: Run, after: float) -> float:
    """The seconds from a signal to its exception."""
    sent = []

    def send() -> None:
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(after, send).start()
    try:
        run()
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    raise RuntimeError("the run ended before its signal")


def interrupts(rounds: int) -> Iterator[str]:
    column, points = np.arange(125e6), np.random.default_rng(0).normal(size=(10**6, 16))
    walk = mithra.kernel(lambda k, x: k.repeat(20, x, lambda x, _: x + k.normal()))
    keyed = mithra.Job(range(2**60)).apply(lambda k: (k.integer(0, 1000), k.normal()))
    terms = {"kind": "put", "spot": 100, "rate": 0.05, "dividend": 0, "volatility": 0.2}
    trades = [terms | {"strike": 90 + n / 1000, "expiry": 1} for n in range(10_000)]
    option = finance.BlackScholes(100, 0.05, 0.2), finance.American("put", 100, 1, dates=50)
    rows: dict[str, Run] = {
        "an estimate": lambda: mithra.estimate(photon, 2**60),
        "vegas": lambda: mithra.estimate(local_vol, 2**60, gradient=True),
        "a column of 1 GB": mithra.Job(column).apply(walk).aggregate(mithra.Sum()).run,
        "a job with keys": keyed.aggregate(mithra.ByKey(mithra.Sum())).run,
        "an American": lambda: finance.price(*option, 2**60, greeks=True),
        "a book": lambda: finance.price_book(trades, product="european", paths=2**20),
        "k-means": lambda: mining.KMeans(256).fit(points),
        "MDS": lambda: mining.MDS(tol=0, max_iter=10**6).fit(points[:4000]),
        "GTM": lambda: mining.GTM().fit(points),
    }
    for name, run in rows.items():
        delays = [1e3 * delay(run, after) for after in np.linspace(0.2, 1.5, rounds)]
        yield f"| Ctrl-C in {name} | {statistics.median(delays):.0f} ms | {max(delays):.0f} ms |"


def main() -> None:
    parts = {own.__name__: own for own in (against_rust, cold, again, memory, interrupts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="run only this one")
    parser.add_argument("--rounds", type=int, default=9, help="runs, or pairs of them")
    flags = parser.parse_args()
    print(f"{processor()}, {CORES} cores.")
    for name in [flags.part] if flags.part else parts:
        for row in parts[name](flags.rounds):
            print(row, flush=True)


if __name__ == "__main__":
    main()
