"""A function is traced once, so what it does to things outside itself is refused or warned of."""

import random
import subprocess

import mithra
import numpy as np
import pytest
from mithra import finance

FLAT, CALL = finance.BlackScholes(100, 0.0, 0.2), finance.European("call", 100, 1)
CLOCK = 0.0


class Particle:
    x = 0.0

    def move(self):
        self.x += 1


def changes(k):
    price, state, path = 100.0, {"n": 0}, [1.0]
    traced, plain, particle = mithra.array([0.0, 0.0]), np.zeros(2), Particle()

    def rebind():
        nonlocal price
        price = price * k.normal()

    def tick():
        global CLOCK
        CLOCK += 0.1

    return {
        "price": rebind,
        "CLOCK": tick,
        "state": lambda: state.update(n=state["n"] + 1),
        "path": lambda: path.append(path[-1] * 2),
        "traced": lambda: traced.fill(k.normal()),
        "plain": lambda: plain.fill(1),
        "x": particle.move,
    }


@pytest.mark.parametrize("name", ["price", "CLOCK", "state", "path", "traced", "plain", "x"])
@pytest.mark.parametrize(
    "within",
    [
        lambda k, change: k.repeat(3, 0.0, lambda x, _: change() or x),
        lambda k, change: k.repeat_until(3, 0.0, lambda x, _: (change() or x, True)),
        lambda k, change: k.repeat_while(3, 0.0, lambda x: x < 0, lambda x, _: change() or x),
        lambda k, change: k.when(k.normal() > 0, 0.0, lambda x: change() or x),
        lambda k, change: k.branch(k.normal() > 0, lambda: 1.0, lambda: change() or 0.0),
    ],
)
def test_a_body_may_not_change_what_is_outside_it(name, within):
    with pytest.raises(mithra.TraceError, match=rf"changes (\w+\.)?{name}.*in its state"):
        mithra.kernel(lambda k: within(k, changes(k)[name])).evaluate()


def test_nor_may_a_walk_or_a_model():
    def asian(market):
        change = changes(market.tracer)["state"]
        return market.walk(4, 0.0, lambda total, date: change() or total + date.price)[0]

    class Clocked(finance.Dynamics):
        volatility = 0.2

        def __init__(self):
            self.time = 0.0

        def step(self, step, state):
            self.time += step.dt
            return step.lognormal(0.2 * self.time), state

    for model, product in (FLAT, finance.Payoff(1, asian)), (finance.Asset(1, 0, Clocked()), CALL):
        with pytest.raises(mithra.TraceError, match="the body changes"):
            finance.price(model, product, 1000)


def test_a_body_may_fill_a_cache_and_change_its_own_state():
    cache, untouched = {"first": 1.0}, np.array([np.nan, 1.0])

    def body(v, _):
        v[0] += cache.setdefault("second", 2.0) * untouched[1]
        return v

    walk = mithra.kernel(lambda k: k.repeat(3, mithra.array([0.0]), body))
    assert list(walk.evaluate()) == [6.0]


@pytest.mark.parametrize(
    "rng", [np.random.default_rng(0), np.random.RandomState(0), random.Random(0), np.random, random]
)
def test_a_draw_from_another_generator_is_warned_of(rng):
    for use in (
        lambda: mithra.estimate(lambda k: k.normal() + rng.random()),
        lambda: mithra.estimate(lambda k: k.repeat(2, k.normal(), lambda x, _: x + rng.random())),
        lambda: finance.price(FLAT, finance.Payoff(1, lambda m: m.value(CALL) + rng.random())),
    ):
        with pytest.warns(mithra.EstimateWarning, match="draw from k"):
            use()
    assert mithra.kernel(lambda k: float(rng is not None)).evaluate() == 1


def test_so_is_a_constant_estimate():
    with pytest.warns(mithra.EstimateWarning, match="not from k"):
        mithra.estimate(lambda k: np.random.default_rng().normal(), 100)


def test_so_is_a_draw_by_the_first_function_to_name_np_random(script):
    for draw, is_warned in ("normal()", True), ("default_rng(0).normal()", False):
        program = script(f"mithra.kernel(lambda k: np.random.{draw}).evaluate()")
        assert bool(subprocess.run(program, check=True, capture_output=True).stderr) == is_warned
