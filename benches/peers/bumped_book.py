"""QuantLib's Monte Carlo on the first trades of a book, with a one-sided bump for each risk.

Usage: bumped_book.py MARKET TRADES OURS COUNT. It prints the seconds that one core would need for
the standard errors in OURS, which has mithra's results. Each engine uses antithetic pairs, and the
Asian its control variate. Only the pillars that a trade depends on are bumped.
"""

import csv
import json
import math
import sys
import time
import tomllib
from datetime import date
from pathlib import Path
from typing import Any

import QuantLib as ql

SAMPLES = 8192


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


def option(row: dict[str, str], dates: list[ql.Date], model: ql.StochasticProcess) -> ql.Option:
    kind = ql.Option.Call if row["kind"] == "call" else ql.Option.Put
    payoff, end = ql.PlainVanillaPayoff(kind, float(row["strike"])), ql.EuropeanExercise(dates[-1])
    method = {"antitheticVariate": True, "requiredSamples": SAMPLES, "seed": 1}
    if row["product"] == "european":
        trade = ql.VanillaOption(payoff, end)
        engine = ql.MCEuropeanEngine(model, "pr", timeSteps=1, **method)
    elif row["product"] == "asian":
        trade = ql.DiscreteAveragingAsianOption(ql.Average.Arithmetic, 0.0, 0, dates, payoff, end)
        engine = ql.MCDiscreteArithmeticAPEngine(
            model, "pr", brownianBridge=False, controlVariate=True, **method
        )
    elif row["product"] == "barrier":
        trade = ql.BarrierOption(ql.Barrier.DownOut, float(row["barrier"]), 0.0, payoff, end)
        engine = ql.MCBarrierEngine(model, "pr", timeSteps=len(dates), isBiased=True, **method)
    else:
        trade = ql.VanillaOption(payoff, ql.BermudanExercise(dates))
        engine = ql.MCAmericanEngine(model, "pr", timeSteps=len(dates), **method)
    trade.setPricingEngine(engine)
    return trade


def main() -> None:
    market_file, trades, ours = map(Path, sys.argv[1:4])
    market, seconds = tomllib.loads(market_file.read_text()), 0.0
    ql.Settings.instance().evaluationDate = day(market["valuation"])
    rows = list(csv.DictReader(trades.read_text().splitlines()))[: int(sys.argv[4])]
    for row, result in zip(rows, map(json.loads, ours.read_text().splitlines()), strict=False):
        dates = [day(date.fromisoformat(text)) for text in row["dates"].split()]
        trade = option(row, dates, process(market, market["underlyings"][row["underlying"]]))
        started = time.perf_counter()
        price, stderr = trade.NPV(), trade.errorEstimate()
        once = time.perf_counter() - started
        # Its Asian's control is for flat curves, and so is a little biased here.
        if abs(price - result["price"]) > 5 * stderr + 0.03 * price:
            sys.exit(f"QuantLib gives {price} ± {stderr} for {result}")
        risks = sum(risk != 0 for risk in result["rate_risks"] + result["volatility_risks"])
        # The price, two for delta and gamma, and one for the yield.
        seconds += (4 + risks) * once * (stderr / result["stderr"]) ** 2
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
