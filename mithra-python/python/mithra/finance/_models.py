"""How prices move. Times are in years from today, and rates are continuously compounded."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from mithra import _native
from mithra._captured import as_body, drawing_from_k
from mithra._checks import U32, floats, number, whole
from mithra._errors import invalid, untraceable
from mithra._layout import Layout, State, pair
from mithra._operations import as_number
from mithra._values import callback
from mithra.finance._market import Inputs, Move, Step, lent_tracer
from mithra.finance._terms import Described, VolatilityCurve, ZeroCurve, curve, extrapolation


class Model(Described[_native.Model]):
    """The base of models."""


@dataclass(frozen=True)
class _Asset(Model):
    spot: float
    rate: float | ZeroCurve
    #: A continuous yield.
    dividend: float = field(default=0.0, kw_only=True)
    #: By time: what the price falls by then, in cash or as a share of it.
    cash_dividends: Mapping[float, float] | None = field(default=None, kw_only=True, repr=False)
    proportional_dividends: Mapping[float, float] | None = field(
        default=None, kw_only=True, repr=False
    )

    def _forward(self) -> tuple[Any, ...]:
        def paid(name: str) -> Any:
            if (given := getattr(self, name)) is None:
                return None
            if not isinstance(given, Mapping):
                raise invalid(name, given, "it must be a dict from times to amounts")
            times = floats(f"the times of {name}", list(given))
            order = times.argsort()
            return (times[order], floats(name, list(given.values()))[order]) if given else None

        spot, dividend = number("spot", self.spot), number("dividend", self.dividend)
        rate = curve("rate", self.rate, ZeroCurve)
        return spot, *rate, dividend, paid("cash_dividends"), paid("proportional_dividends")

    def _numbers(self, *names: str) -> list[float]:
        return [number(name, getattr(self, name)) for name in names]


@dataclass(frozen=True)
class BlackScholes(_Asset):
    """A lognormal asset, whose rate and volatility may be curves. A step of any length is exact.

    Every model of one asset also takes a `dividend` yield, and `cash_dividends` and
    `proportional_dividends` as dicts from times to amounts.
    """

    volatility: float | VolatilityCurve

    def _build(self) -> _native.Model:
        is_dated = isinstance(self.rate, ZeroCurve) or isinstance(self.volatility, VolatilityCurve)
        forward = self._forward()
        if is_dated or forward[-2:] != (None, None):
            volatility = curve("volatility", self.volatility, VolatilityCurve)
            return _native.Model("lognormal", (*forward, *volatility))
        return _native.Model(
            "black_scholes", self._numbers("spot", "rate", "volatility", "dividend")
        )


@dataclass(frozen=True)
class Heston(_Asset):
    """An asset whose variance has dv = kappa (theta - v) dt + xi sqrt(v) dW, by Andersen's QE."""

    v0: float
    kappa: float
    theta: float
    xi: float
    rho: float
    steps_a_year: int = 32

    def _build(self) -> _native.Model:
        variance = self._numbers("v0", "kappa", "theta", "xi", "rho")
        steps = whole("steps_a_year", self.steps_a_year, 1, U32)
        return _native.Model("heston", (*self._forward(), variance, steps))


@dataclass(frozen=True)
class Merton(_Asset):
    """A diffusion with so many jumps a year, each adding a normal to the logarithm of the price."""

    volatility: float | VolatilityCurve
    intensity: float
    jump_mean: float
    jump_stddev: float

    def _build(self) -> _native.Model:
        between = curve("volatility", self.volatility, VolatilityCurve)
        jumps = self._numbers("intensity", "jump_mean", "jump_stddev")
        return _native.Model("merton", (*self._forward(), *between, jumps))


@dataclass(frozen=True)
class LocalVolatility(_Asset):
    """A surface of local volatilities, with a row for each of `times`, by log-Euler steps."""

    times: ArrayLike
    prices: ArrayLike
    volatilities: ArrayLike
    extrapolation: str | None = None
    steps_a_year: int = 100

    def _build(self) -> _native.Model:
        axes = floats("times", self.times), floats("prices", self.prices)
        values = floats("volatilities", self.volatilities, 2)
        if values.shape != (shape := (len(axes[0]), len(axes[1]))):
            raise invalid("the shape of volatilities", values.shape, f"it must be {shape}")
        rest = extrapolation(self.extrapolation), whole("steps_a_year", self.steps_a_year, 1, U32)
        return _native.Model("local_volatility", (*self._forward(), *axes, values.ravel(), *rest))


@dataclass(frozen=True)
class HullWhite(Model):
    """A short rate that gives back the curve `rate`, for swaps and swaptions."""

    rate: float | ZeroCurve
    mean_reversion: float
    #: In units of the rate: 0.01 is 100 basis points a year.
    sigma: float

    def _build(self) -> _native.Model:
        own = number("mean_reversion", self.mean_reversion), number("sigma", self.sigma)
        return _native.Model("hull_white", (*own, *curve("rate", self.rate, ZeroCurve)))


def native_model(name: str, model: object) -> _native.Model:
    """The library's own."""
    if not isinstance(model, Model):
        raise invalid(name, model, "it must be a model, such as BlackScholes(100, 0.05, 0.2)")
    return model._native


@dataclass(frozen=True)
class Correlated(Model):
    """Several assets on one rate. Their Greeks are labelled `delta[0]`, `delta[1]` and so on."""

    assets: Sequence[Model]
    correlation: ArrayLike

    def _build(self) -> _native.Model:
        if not isinstance(self.assets, Sequence):
            raise invalid("assets", self.assets, "it must be a list of models")
        assets = [native_model(f"assets[{i}]", own) for i, own in enumerate(self.assets)]
        matrix = floats("correlation", self.correlation, 2)
        return _native.Model("correlated", (assets, matrix.ravel()))


class Dynamics:
    """The base of your own model, which `Asset` puts on a spot, rates and dividends.

    It needs a `volatility` and a `step`. It then has every product, Greeks and early exercise.
    Vega is by `step.param("volatility", ...)`. If a step moves a state by `step.normal(0)` and so
    on, set `factors` to the number of those normals.
    """

    #: About how volatile the asset is, which sizes the bumps of Greeks.
    volatility: float
    #: How many normals a step takes, besides the price's own shock.
    factors: int = 0

    def start(self, inputs: Inputs) -> Any:
        """Today's state besides the price, such as a variance. There is none by default."""
        return None

    def step(self, step: Step, state: Any) -> tuple[Move, Any]:
        """The `Move` of the price's logarithm, and the next state. All noise is `step.normal`'s."""
        raise NotImplementedError(f"{type(self).__name__} must have a method `step`")

    def steps(self, years: float) -> int:
        """The fewest time steps for a path of so many years. Give 1 if any step is exact."""
        return math.ceil(64 * max(years, 0.5))


@dataclass(frozen=True)
class Asset(_Asset):
    """An asset under your own `Dynamics`."""

    dynamics: Dynamics

    def _build(self) -> _native.Model:
        own = self.dynamics
        if not isinstance(own, Dynamics):
            raise invalid("dynamics", own, "it must be an instance of a subclass of Dynamics")
        # The library asks for the start before any step.
        shapes = [Layout.of(None)]

        def start(k: _native.Handle, inputs: _native.Handle) -> list[Any]:
            with lent_tracer(k) as tracer:
                state = State(own.start(Inputs(inputs, tracer)))
            shapes[0] = state.layout
            return [list(map(as_number, state.initial))]

        def step(k: _native.Handle, handle: _native.Handle, values: list[Any]) -> list[Any]:
            with lent_tracer(k) as tracer:
                state = State(shapes[0].build(values))
                given = Step(handle, tracer), state.build(values)
                returned = drawing_from_k(own.step, lambda: as_body(own.step)(*given))
                move, after = pair(returned, "a Move, and the next state")
                if not isinstance(move, Move):
                    raise untraceable("a step must return a Move first, as step.lognormal gives")
                return [*map(as_number, move), list(map(as_number, state.next(after)))]

        volatility = number("the volatility of the dynamics", getattr(own, "volatility", None))
        if not 0 <= volatility < math.inf:
            raise invalid("volatility", volatility, "it must be finite and not negative")
        steps = lambda years: whole("the number of steps", own.steps(years), 1)
        hooks = (
            volatility,
            whole("factors", own.factors, 0, 255),
            steps,
            callback(start),
            callback(step),
        )
        return _native.Model("own", (*self._forward(), *hooks))
