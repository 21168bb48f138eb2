#!/usr/bin/env python3
"""Times `book` on mixed trades with all their risks, against QuantLib's Monte Carlo with bumps."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from datetime import date, timedelta
from pathlib import Path

from harness import CORES, PEERS, ROOT, build, peak, processor, wall

TODAY = date(2027, 1, 4)
RATE_DAYS = (30, 91, 182, 274, 365, 548, 730, 1095)
VOLATILITY_DAYS = (91, 182, 365, 548, 730, 1095)
PRODUCTS = ("european", "asian", "barrier", "bermudan")
PATHS = 1 << 16
# QuantLib prices this many of the trades, as many of each product.
SAMPLE = 24


def dates(days: tuple[int, ...] | range, between: str) -> str:
    return between.join(str(TODAY + timedelta(day)) for day in days)


def write_market(path: Path) -> None:
    """QuantLib's Monte Carlo engines take no cash dividends, so these have yields."""
    rates = [round(0.03 + 0.001 * i, 4) for i in range(len(RATE_DAYS))]
    lines = [f"valuation = {TODAY}", "[curve]", f"dates = [{dates(RATE_DAYS, ', ')}]"]
    lines.append(f"zero_rates = {rates}")
    for name in range(10):
        volatilities = [round(0.2 + 0.02 * name - 0.005 * i, 4) for i in range(6)]
        lines += [f"[underlyings.U{name}]", "spot = 100", "dividend_yield = 0.01"]
        lines += [f"volatility_dates = [{dates(VOLATILITY_DAYS, ', ')}]"]
        lines += [f"volatilities = {volatilities}"]
    path.write_text("\n".join(lines))


def write_trades(path: Path, count: int) -> None:
    """Each lasts from 6 to 24 months. An Asian and a barrier have a date a month."""
    rng, lines = random.Random(0), ["product,underlying,kind,strike,dates,barrier_type,barrier"]
    for number in range(count):
        product, end = PRODUCTS[number % 4], 90 * rng.randint(2, 8)
        gap = {"european": end, "bermudan": 90}.get(product, 30)
        kind = "put" if product == "bermudan" else rng.choice(("call", "put"))
        barrier = f"down-out,{rng.randint(65, 80)}" if product == "barrier" else ","
        terms = f"U{rng.randrange(10)},{kind},{rng.randint(90, 110)}"
        lines.append(f"{product},{terms},{dates(range(gap, end + 1, gap), ' ')},{barrier}")
    path.write_text("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="pairs of runs")
    parser.add_argument("--python", default=PEERS / "venv/bin/python", help="one with QuantLib")
    flags, book = parser.parse_args(), build("--example=book")["book"]
    print(f"{processor()}, {CORES} cores.")
    with tempfile.TemporaryDirectory() as folder:
        market, trades, more, ours = (Path(folder) / name for name in ("m", "t", "more", "ours"))
        write_market(market)
        write_trades(trades, 1000)
        write_trades(more, 10_000)
        method = ("--market", str(market), "--greeks", "--total", "--json", "--paths")
        peer = (
            flags.python,
            ROOT / "benches/peers/bumped_book.py",
            market,
            trades,
            ours,
            str(SAMPLE),
        )

        def pair() -> list[float]:
            seconds = wall(f"{book} {trades} {' '.join(method)} {PATHS} > {ours}")
            samples = json.loads(subprocess.check_output(peer))["seconds"]
            return [seconds, *(sample * 1000 / SAMPLE / CORES for sample in samples)]

        own, *peers = zip(*(pair() for _ in range(flags.rounds)), strict=True)
        print(f"1,000 trades take {statistics.median(own):.1f} s.")
        for errors, theirs in zip(("price", "price and delta"), peers, strict=True):
            ratios = sorted(their / our for our, their in zip(own, theirs, strict=True))
            print(
                f"To the same error of {errors}, QuantLib takes {statistics.median(theirs):,.0f} s: "
                f"{statistics.median(ratios):.0f} ({ratios[0]:.0f} to {ratios[-1]:.0f}) times."
            )
        for file, count in (trades, 1000), (more, 10_000):
            megabytes, seconds = peak(book, file, *method, 4096)
            print(f"{count:,} trades of 4,096 paths take {seconds:.1f} s and {megabytes:.0f} MB.")


if __name__ == "__main__":
    main()
