"""Models, products and books, against the reference values."""

import dataclasses
import datetime
import math
import pickle
import tomllib

import mithra
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mithra import finance
from mithra.finance import BlackScholes, European, Payoff, price

MODEL, CALL = BlackScholes(100, 0.05, 0.2), European("call", 100, 1)


def near(found, expected, bias=0.0):
    return np.all(np.abs(found.mean - expected) <= 4 * found.stderr + bias + 1e-9)


@pytest.fixture
def reference(root):
    return lambda name: list(pd.read_csv(root / f"tests/reference/{name}.csv").itertuples())


def flat(row):
    return BlackScholes(row.spot, row.rate, row.volatility, dividend=row.dividend)


def test_greeks_and_closed_forms(reference):
    row = reference("european")[1]
    option = European(row.kind, row.strike, row.expiry)
    found, exact = price(flat(row), option, greeks=True), finance.closed_form(flat(row), option)
    assert near(found, row.price) and exact.price == pytest.approx(row.price)
    for name in "delta", "vega", "theta", "rho":
        assert near(found.sensitivities[name], getattr(row, name))
        assert getattr(exact, name) == pytest.approx(getattr(row, name))
    assert finance.implied_volatility(flat(row), option, row.price) == pytest.approx(row.volatility)


def test_barriers_and_asians(reference):
    for name in "barrier_rebate", "barrier_discrete":
        row = reference(name)[1]
        terms = {"barrier_type": row.barrier_type, "barrier": row.barrier}
        terms |= {
            "rebate": getattr(row, "rebate", 0),
            "dates": getattr(row, "monitoring_dates", None),
        }
        barrier = finance.Barrier(row.kind, row.strike, row.expiry, **terms)
        assert near(price(flat(row), barrier, 10**5), row.price, 0.001 * row.price)
    row = reference("asian")[0]
    times = row.expiry * np.arange(1, row.fixings + 1) / row.fixings
    asian = finance.Asian(row.kind, row.strike, dates=times)
    assert near(price(flat(row), asian, tolerance=0.002), row.arithmetic_price, 0.001)


def test_merton_and_a_swaption(reference):
    row = reference("merton")[0]
    jumps = row.intensity, row.jump_mean, row.jump_stddev
    model = finance.Merton(row.spot, row.rate, row.volatility, *jumps, dividend=row.dividend)
    assert near(price(model, European(row.kind, row.strike, row.expiry)), row.price)
    row = reference("hull_white")[0]
    swap = finance.Swap(row.kind, 100, row.strike, range(1, int(row.years) + 1))
    model = finance.HullWhite(row.rate, row.mean_reversion, row.sigma)
    assert near(price(model, finance.Swaption(swap, True), 10**5), row.price, 0.003 * row.price)


def test_curves_dividends_and_their_risks():
    curve = finance.ZeroCurve([0.5, 1.0], [0.03, 0.04])
    surface = [0.0, 1.0], [50, 100, 200], np.full((2, 3), 0.2)
    model = finance.LocalVolatility(100, curve, *surface, cash_dividends={0.5: 2.0})
    forward = price(model, European("call", 1e-9, 1), 10**4, risks=True)
    assert near(forward, 100 - 2 * math.exp(-0.015))
    assert near(forward.gradient["dividends"], [-math.exp(-0.015)])
    assert forward.gradient["volatility"].mean.shape == (2, 3)
    assert pickle.loads(pickle.dumps(model))._native is not model._native


def test_an_exchange_option_has_margrabes_price():
    model = finance.Correlated([MODEL, MODEL], [[1, 0.5], [0.5, 1]])
    margrabe = 100 * math.erf(0.1 / 2**0.5)
    assert near(price(model, finance.Basket("call", 0, 1, [1, -1])), margrabe)

    def exchange(market):
        end = market.at_expiry()
        return end.discount * np.maximum(end.prices @ [1, -1], 0)

    assert near(price(model, Payoff(1, exchange)), margrabe)
    assert near(price(model, Payoff(1, lambda m: m.on_asset(1).value(CALL))), 10.450584)


def test_your_own_payoffs_are_ours():
    def asian(market, strike=100.0):
        total, end = market.walk(4, 0.0, lambda total, date: total + date.price)
        return end.discount * np.maximum(total / 4 - strike, 0)

    def knock_out(market):
        _, alive, end = market.walk_above(90, 4, None, lambda *_: None)
        return alive * end.discount * np.maximum(end.price - 100, 0)

    def bermudan(market):
        return market.exercise(4, None, lambda _, date: (None, np.maximum(100 - date.price, 0)))

    def digital(market):
        end = market.at_expiry()
        return market.discount(1) * market.chance_above(end, 100)

    for function, product in [
        (asian, finance.Asian("call", 100, 1, dates=4)),
        (knock_out, finance.Barrier("call", 100, 1, barrier_type="down-out", barrier=90, dates=4)),
        (bermudan, finance.Bermudan("put", 100, 1, dates=4)),
        (digital, finance.Digital("call", 100, 1)),
    ]:
        own, ours = (
            price(MODEL, one, 10**5, greeks=True) for one in (Payoff(1, function), product)
        )
        assert near(own, ours.mean, 4 * ours.stderr)
        assert near(own.sensitivities["delta"], ours.sensitivities["delta"].mean, 0.005)
    by_strike = price(MODEL, Payoff(1, asian), 10**5, sensitivities="strike").sensitivities[
        "strike"
    ]
    assert -0.6 < by_strike.mean < -0.45


@dataclasses.dataclass
class Scott(finance.Dynamics):
    volatility: float
    vol_of_vol: float
    factors = 1

    def start(self, inputs):
        return {"log": 0.0}

    def step(self, step, state):
        volatility = step.param("volatility", self.volatility) * np.exp(state["log"])
        noise = step.param("vol_of_vol", self.vol_of_vol) * np.sqrt(step.dt) * step.normal(0)
        return step.correlated(volatility, -0.6, step.normal(0)), {"log": state["log"] + noise}


def test_your_own_model_at_rest_is_black_and_scholes():
    found = price(finance.Asset(100, 0.05, Scott(0.2, 0.0)), CALL, 10**5, greeks=True, risks=True)
    assert near(found, 10.450584) and near(found.sensitivities["vega"], 37.524035)
    assert "vol_of_vol" in found.gradient
    skewed = price(finance.Asset(100, 0.05, Scott(0.2, 1.0)), European("put", 70, 1), 10**5)
    assert skewed.mean > 3 * finance.closed_form(MODEL, European("put", 70, 1)).price


def test_a_ladder_and_the_exposures_of_a_set():
    held = finance.Positions([(2, CALL), (-1, CALL)])
    rungs = finance.ladder(
        MODEL, held, [finance.Scenario(spot=0.1), finance.Scenario(volatility=0.1)]
    )
    assert near(rungs.value, [17.662954, 14.231255]) and near(rungs.change, [7.212370, 3.780671])
    assert near(finance.exposures(MODEL, held, [0.25, 0.75], paths=10**5).expected, 10.450584, 0.05)


def test_a_market_from_a_dict_is_that_of_its_file(root):
    path = root / "docs/book/market.toml"
    read, given = finance.MarketData(path), finance.MarketData(tomllib.loads(path.read_text()))
    assert read.years("2028-01-04") == given.years(np.datetime64("2028-01-04")) == 1
    option = finance.Asian("call", 100, dates=read.schedule([datetime.date(2027, 12, 17)]))
    markets = read, given, pickle.loads(pickle.dumps(read))
    found = [price(market.model("ACME"), option, 4096, risks=True) for market in markets]
    assert found[0] == found[1] == found[2]
    assert len(found[0].gradient["rate"].mean) == len(read.pillars("rate")) == 3


TRADES = {
    "id": ["=1+1", "two\nlines", "bad"],
    "product": ["european", "bermudan", "european"],
    "underlying": ["BOLT"] * 3,
    "kind": ["call", "put", "call"],
    "strike": [40.125, 45, -1],
    "dates": [
        [datetime.date(2027, 12, 17)],
        [datetime.date(2027, m, 4) for m in (6, 9)],
        [datetime.date(2027, 6, 4)],
    ],
    "rebate": [None, None, None],
}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_frame_of_trades_gives_a_frame_of_prices(root, frame):
    market = finance.MarketData(root / "docs/book/market.toml")
    trades = frame(TRADES | {"strike": np.array(TRADES["strike"])})
    with pytest.warns(
        mithra.EstimateWarning, match="1 of the trades are not priced.*row 2.*strike"
    ):
        found = finance.price_book(trades, market, paths=4096, greeks=True)
    assert type(found) is type(trades)
    option = European("call", 40.125, market.years("2027-12-17"))
    alone, prices = (
        price(market.model("BOLT"), option, 4096, risks=True),
        np.asarray(found["price"]),
    )
    assert prices[0] == alone.mean and prices[1] > 3 and np.isnan(prices[2])
    assert np.asarray(found["delta"])[0] == alone.sensitivities["delta"].mean
    assert list(np.asarray(found["id"])) == ["=1+1", "two lines", "bad"]


def test_prices_have_the_index_of_their_trades(root):
    trades = pd.read_csv(root / "tests/reference/european.csv")[:4].set_axis(list("wxyz"))
    with pytest.warns(mithra.EstimateWarning, match="not read: .*delta"):
        found = finance.price_book(trades, product="european", paths=10**5)
    assert list(found.index) == list("wxyz")
    assert ((found.price - trades.price).abs() <= 4 * found.stderr + 1e-9).all()


def test_a_value_needs_a_quantity_which_may_be_the_index(root):
    market = root / "docs/book/market.toml"
    trades = pd.read_csv(root / "docs/book/trades.csv")[:1]
    found = finance.price_book(trades.set_index("quantity"), market, paths=4096)
    assert list(found.value) == list(-50 * found.price)
    with pytest.warns(mithra.EstimateWarning, match="not read: qty$"):
        found = finance.price_book(trades.rename(columns={"quantity": "qty"}), market, paths=4096)
    assert found.price.notna().all() and found.value.isna().all()
    with pytest.warns(mithra.EstimateWarning, match="not priced"):
        found = finance.price_book(trades.reindex([5, 0]), market, paths=4096)
    assert list(found.price.isna()) == [True, False]
    with pytest.raises(mithra.InvalidInput, match="header lacks the columns: dates.*weights$"):
        finance.price_book(trades.drop(columns="dates"), market)


def test_a_market_from_a_dict_names_its_bad_key(root):
    given = tomllib.loads((root / "docs/book/market.toml").read_text())
    given["underlyings"]["BOLT"]["spot"] = "forty"
    with pytest.raises(mithra.InvalidInput, match="underlyings.BOLT.spot"):
        finance.MarketData(given)


def test_one_payoff_at_two_strikes_is_a_spread():
    call = Payoff(
        1, lambda m, strike=100.0: m.discount(1) * np.maximum(m.at_expiry().price - strike, 0)
    )
    spread = finance.Positions([(1, call), (-1, call(strike=110))])
    found = price(MODEL, spread, sensitivities="strike[1]")
    assert near(found, 10.450584 - 6.040088) and found.sensitivities["strike[1]"].mean > 0


def test_a_model_with_no_volatility_of_that_name_says_why_it_has_no_vega():
    class Plain(finance.Dynamics):
        volatility = 0.2
        step = lambda self, step, state: (step.lognormal(0.2), state)

    assert (
        "step.param"
        in price(finance.Asset(100, 0, Plain()), CALL, 10**4, greeks=True).missing["vega"]
    )
