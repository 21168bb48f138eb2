"""A product on a model: its price and risks, its ladder and its exposures."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mithra import _cluster, _native
from mithra._backends import Backend
from mithra._checks import flag, number, text, whole
from mithra._errors import invalid
from mithra._estimate import DEFAULT_PATHS, Reading, Runs, Wanted, goal, sensitivities_of
from mithra._kernel import Precision, precision_name
from mithra._results import Estimate, Numbers, Result, Statistic
from mithra._running import Progress, Running, Saved, Settings, Where, interrupted
from mithra.finance._models import (
    Asset,
    BlackScholes,
    Correlated,
    LocalVolatility,
    Model,
    native_model,
)
from mithra.finance._products import European, Product, native_product
from mithra.finance._terms import Dates, schedule

FITTING_PATHS = 2**15


class _Method(NamedTuple):
    model: Model
    product: Product
    sequence: str
    seed: int
    variance_reduction: bool
    fitting_paths: int
    precision: Precision = "f64"
    greeks: bool = False
    risks: bool = False

    def native(self) -> _native.Pricing:
        return _native.Pricing(
            (
                native_model("model", self.model),
                native_product("product", self.product),
                text("sequence", self.sequence),
                whole("seed", self.seed),
                precision_name(self.precision),
                flag("variance_reduction", self.variance_reduction),
                whole("fitting_paths", self.fitting_paths, 2**10, 2**24),
                flag("greeks", self.greeks),
                flag("risks", self.risks),
            )
        )


def _simulation(method: _Method, more: list[Any], settings: Settings) -> _native.Simulation:
    return method.native().simulation(settings, (more,))


def _surfaces(model: Model) -> dict[str, tuple[int, ...]]:
    """The shape of the risk by each local volatility."""
    named = {"volatility": model}
    if isinstance(model, Correlated):
        named = {f"volatility[{i}]": own for i, own in enumerate(model.assets)}
    surfaces = {name: own for name, own in named.items() if isinstance(own, LocalVolatility)}
    return {name: np.shape(own.volatilities) for name, own in surfaces.items()}


def price(
    model: Model,
    product: Product,
    paths: int | None = None,
    *,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    greeks: bool = False,
    risks: bool = False,
    sensitivities: Wanted = (),
    sequence: str = "philox",
    seed: int = 0,
    precision: Precision = "f64",
    variance_reduction: bool = True,
    fitting_paths: int = FITTING_PATHS,
    backend: Where = None,
    checkpoint: Saved = None,
    progress: Progress = None,
    shards: int | None = None,
) -> Estimate:
    """A product's price by Monte Carlo. What is not listed here is as for `mithra.estimate`.

    Args:
        tolerance: The model's steps are doubled until their bias is within it too. With a
            checkpoint or further sensitivities they are not, and one below the bias is refused.
        greeks: Adds the sensitivities `delta`, `gamma`, `vega`, `theta` and `rho`, each for a unit.
        risks: Adds `delta`, `gamma` and a gradient by each pillar, node, dividend and parameter.
        sensitivities: By a payoff's own parameters, or by others such as "product.strike".
        variance_reduction: Whether to use control variates and antithetic pairs.
        fitting_paths: Those on which a rule of early exercise is fitted.
    """
    method = _Method(
        model, product, sequence, seed, variance_reduction, fitting_paths, precision, greeks, risks
    )
    native, reading = method.native(), Reading(shapes=_surfaces(model))
    if greeks and isinstance(model, Asset):
        reading.wanted = {"vega": 'the model declares no step.param("volatility", ...)'}
    more = [own._terms() for own in sensitivities_of(sensitivities)]
    wanted = goal(paths, tolerance, relative_tolerance)
    if wanted[1] and not (more or checkpoint or _cluster.is_cluster(backend)):
        with Running(backend, progress, "paths") as settings:
            found, raised = native.run(settings, wanted)
        if raised:
            interrupted(raised, lambda: found and reading.estimate(found))
        return reading.reported(found)
    return Runs(partial(_simulation, method, more), reading).run(
        paths,
        tolerance=tolerance,
        relative_tolerance=relative_tolerance,
        backend=backend,
        checkpoint=checkpoint,
        progress=progress,
        shards=shards,
    )


class Scenario(NamedTuple):
    """A move of the whole market: of every spot by a share, and of each volatility and rate."""

    spot: float = 0.0
    volatility: float = 0.0
    rate: float = 0.0


def _statistics(triples: Iterable[Any]) -> Statistic:
    return Statistic(*np.reshape(list(triples), (-1, 3)).T)


@dataclass(eq=False, slots=True)
class Ladder(Result):
    """A product's value in each scenario, and that less today's, on the same draws."""

    value: Statistic
    change: Statistic


def ladder(
    model: Model,
    product: Product,
    scenarios: Iterable[Scenario],
    paths: int = DEFAULT_PATHS,
    *,
    sequence: str = "philox",
    seed: int = 0,
    variance_reduction: bool = True,
    fitting_paths: int = FITTING_PATHS,
    backend: Backend | None = None,
    progress: Progress = None,
) -> Ladder:
    """Prices in each scenario. Any rule of exercise is fitted anew in each."""
    native = _Method(model, product, sequence, seed, variance_reduction, fitting_paths).native()
    all_of = list(scenarios) if isinstance(scenarios, Iterable) else [None]
    if not all(isinstance(own, Scenario) for own in all_of):
        raise invalid("scenarios", scenarios, "it must be a list of Scenario")
    moves = [list(map(number, Scenario._fields, own or ())) for own in all_of]
    with Running(backend, progress, "paths") as settings:
        rungs = native.ladder(settings, moves, whole("paths", paths, 1, 2**62))
    return Ladder(_statistics(own[0] for own in rungs), _statistics(own[1] for own in rungs))


@dataclass(eq=False, slots=True)
class Exposures(Result):
    """The value of a product at later dates, where that is positive. Each is an array by date."""

    times: Numbers
    #: Its mean, discounted to today.
    expected: Statistic
    #: What it does not pass at the confidence, in that date's money, and the 95% interval of that.
    quantile: Numbers
    quantile_interval: tuple[Numbers, Numbers]


def exposures(
    model: Model,
    product: Product,
    dates: Dates,
    confidence: float = 0.975,
    paths: int = DEFAULT_PATHS,
    *,
    sequence: str = "philox",
    seed: int = 0,
    variance_reduction: bool = True,
    fitting_paths: int = FITTING_PATHS,
    backend: Backend | None = None,
    progress: Progress = None,
) -> Exposures:
    """The exposure to a product or a netted set at each of some times, after any payment then."""
    native = _Method(model, product, sequence, seed, variance_reduction, fitting_paths).native()
    wanted = schedule(dates), number("confidence", confidence), whole("paths", paths, 1, 2**62)
    with Running(backend, progress, "paths") as settings:
        found = native.exposures(settings, *wanted)
    times, quantiles, intervals = (np.array([own[i] for own in found]) for i in (0, 2, 3))
    low, high = intervals.reshape(-1, 2).T
    return Exposures(times, _statistics(own[1] for own in found), quantiles, (low, high))


class Greeks(NamedTuple):
    """A price and its derivatives, in the units of `price`."""

    price: float
    delta: float
    gamma: float
    vega: float
    theta: float
    rho: float


def _european(option: object) -> tuple[Any, ...]:
    if not isinstance(option, European):
        raise invalid("option", option, "it must be a European")
    return option._option()


def closed_form(model: BlackScholes, option: European) -> Greeks:
    """The exact price and Greeks of a European option."""
    return Greeks(*_native.closed_form(native_model("model", model), _european(option)))


def implied_volatility(model: BlackScholes, option: European, price: float) -> float:
    """The volatility at which an option has this price. The model's own is not used."""
    terms = native_model("model", model), _european(option), number("price", price)
    return _native.implied_volatility(*terms)
