"""QuantLib's Monte Carlo on the first trades of a book, with a one-sided bump for each risk.

Usage: bumped_book.py MARKET TRADES OURS COUNT. It prints the seconds that one core would need for
the standard errors in OURS, which has mithra's results: for that of the price, and for those of
both the price and delta. Each engine uses antithetic pairs, and the
Asian its control variate. Only the pillars that a trade depends on are bumped.
"""

import csv
import json
import math
import statistics
import sys
import time
import tomllib
from datetime import date
from pathlib import Path
from typing import Any

import QuantLib as ql

SAMPLES = 8192
# The error of a bumped delta is the scatter of this many short runs, with the spot 1% higher.
RUNS, SHORT, BUMP = 64, 1024, 0.01


def day(given: date) -> ql.Date:
    return ql.Date(given.day, given.month, given.year)


def process(market: dict[str, Any], asset: dict[str, Any]) -> ql.BlackScholesMertonProcess:
    today, years = day(market["valuation"]), ql.Actual365Fixed()
    pillars = [day(pillar) for pillar in market["curve"]["dates"]]
    rates = zip(pillars, market["curve"]["zero_rates"], strict=True)
    discounts = [math.exp(-rate * (at - today) / 365) for at, rate in rates]
    terms = [day(pillar) for pillar in asset["volatility_dates"]]
    return ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(asset["spot"])),
        ql.YieldTermStructureHandle(ql.FlatForward(today, asset["dividend_yield"], years)),
        ql.YieldTermStructureHandle(ql.DiscountCurve([today, *pillars], [1.0, *discounts], years)),
        ql.BlackVolTermStructureHandle(
            ql.BlackVarianceCurve(today, terms, asset["volatilities"], years)
        ),
    )


def option(
    row: dict[str, str],
    model: ql.StochasticProcess,
    controlled: bool = True,
    samples: int = SAMPLES,
    seed: int = 1,
) -> ql.Option:
    dates = [day(date.fromisoformat(text)) for text in row["dates"].split()]
    kind = ql.Option.Call if row["kind"] == "call" else ql.Option.Put
    payoff, end = ql.PlainVanillaPayoff(kind, float(row["strike"])), ql.EuropeanExercise(dates[-1])
    method = {"antitheticVariate": True, "requiredSamples": samples, "seed": seed}
    if row["product"] == "european":
        trade = ql.VanillaOption(payoff, end)
        engine = ql.MCEuropeanEngine(model, "pr", timeSteps=1, **method)
    elif row["product"] == "asian":
        trade = ql.DiscreteAveragingAsianOption(ql.Average.Arithmetic, 0.0, 0, dates, payoff, end)
        engine = ql.MCDiscreteArithmeticAPEngine(
            model, "pr", brownianBridge=False, controlVariate=controlled, **method
        )
    elif row["product"] == "barrier":
        trade = ql.BarrierOption(ql.Barrier.DownOut, float(row["barrier"]), 0.0, payoff, end)
        engine = ql.MCBarrierEngine(model, "pr", timeSteps=len(dates), isBiased=True, **method)
    else:
        trade = ql.VanillaOption(payoff, ql.BermudanExercise(dates))
        engine = ql.MCAmericanEngine(model, "pr", timeSteps=len(dates), **method)
    trade.setPricingEngine(engine)
    return trade


def delta_stderr(row: dict[str, str], market: dict[str, Any]) -> float:
    """That of a bump on common draws, with as many samples as are timed."""
    asset = market["underlyings"][row["underlying"]]
    bump = BUMP * asset["spot"]
    low, high = (process(market, asset | {"spot": asset["spot"] + up}) for up in (0, bump))

    def delta(seed: int) -> float:
        before, after = (option(row, at, samples=SHORT, seed=seed).NPV() for at in (low, high))
        return float((after - before) / bump)

    return statistics.stdev(map(delta, range(1, RUNS + 1))) * math.sqrt(SHORT / SAMPLES)


def main() -> None:
    market_file, trades, ours = map(Path, sys.argv[1:4])
    market, seconds = tomllib.loads(market_file.read_text()), [0.0, 0.0]
    ql.Settings.instance().evaluationDate = day(market["valuation"])
    rows = list(csv.DictReader(trades.read_text().splitlines()))[: int(sys.argv[4])]
    for row, result in zip(rows, map(json.loads, ours.read_text().splitlines()), strict=False):
        model = process(market, market["underlyings"][row["underlying"]])
        trade, started = option(row, model), time.perf_counter()
        stderr = trade.errorEstimate()
        once = time.perf_counter() - started
        # Its Asian's control is priced on flat curves, and so is biased here. It is timed with
        # that, as a right one would take as long, and checked without.
        plain = option(row, model, controlled=False)
        price, error = plain.NPV(), math.hypot(plain.errorEstimate(), result["stderr"])
        if abs(price - result["price"]) > 4 * error:
            sys.exit(f"QuantLib gives {price} ± {error} for {result}")
        risks = sum(risk != 0 for risk in result["rate_risks"] + result["volatility_risks"])
        # The price, two for delta and gamma, and one for the yield.
        runs, ratio = 4 + risks, stderr / result["stderr"]
        both = max(ratio, delta_stderr(row, market) / result["delta_stderr"])
        seconds = [seconds[0] + runs * once * ratio**2, seconds[1] + runs * once * both**2]
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
