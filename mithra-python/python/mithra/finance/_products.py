"""What is paid. A `kind` is "call" or "put"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from mithra import _native
from mithra._checks import U32, flag, floats, number, text, whole
from mithra._declared import same
from mithra._errors import invalid
from mithra._operations import as_number
from mithra._tracing import Signature
from mithra._values import callback
from mithra.finance._market import Market, lent_tracer
from mithra.finance._terms import Dates, Described, is_count, schedule, timing


class Product(Described[_native.Product]):
    """The base of products."""


def native_product(name: str, product: object) -> _native.Product:
    """The library's own."""
    if not isinstance(product, Product):
        raise invalid(name, product, 'it must be a product, such as European("call", 100, 1.0)')
    return product._native


@dataclass(frozen=True)
class _Option(Product):
    kind: str
    strike: float
    #: In years. It may be left out if the product lists its dates.
    expiry: float | None = None

    def _option(self) -> tuple[Any, ...]:
        terms, dates = (
            (text("kind", self.kind), number("strike", self.strike)),
            getattr(self, "dates", None),
        )
        if self.expiry is None and dates is not None and not is_count(dates):
            return *terms, None, *schedule(dates)
        return *terms, number("expiry", self.expiry)


@dataclass(frozen=True)
class European(_Option):
    """A call or a put that is exercised at its expiry."""

    def _build(self) -> _native.Product:
        return _native.Product("european", self._option())


@dataclass(frozen=True)
class Digital(_Option):
    """Pays 1 at its expiry if the option ends in the money."""

    def _build(self) -> _native.Product:
        return _native.Product("digital", self._option())


@dataclass(frozen=True)
class Asian(_Option):
    """An option on the mean of its fixings: a count of evenly spaced `dates`, or their times."""

    dates: Dates = field(kw_only=True)
    geometric: bool = field(default=False, kw_only=True)

    def _build(self) -> _native.Product:
        name = "geometric" if flag("geometric", self.geometric) else "asian"
        return _native.Product(name, (*timing(self.dates), *self._option()))


@dataclass(frozen=True)
class Barrier(_Option):
    """An option with a barrier that is watched at `dates`, or with None at all times.

    `barrier_type` is "down-in", "down-out", "up-in" or "up-out". A knock-out pays its `rebate` at
    the touch, and a knock-in that never starts pays it at expiry.
    """

    barrier_type: str = field(kw_only=True)
    barrier: float = field(kw_only=True)
    dates: Dates = field(default=None, kw_only=True)
    rebate: float = field(default=0.0, kw_only=True)

    def _build(self) -> _native.Product:
        level = text("barrier_type", self.barrier_type), number("barrier", self.barrier)
        terms = *self._option(), *level, number("rebate", self.rebate)
        if self.dates is None:
            return _native.Product("barrier", terms)
        return _native.Product("discrete_barrier", (*timing(self.dates), *terms))


@dataclass(frozen=True)
class Bermudan(_Option):
    """An option that can be exercised at any one of its `dates`, by a rule that is regressed."""

    dates: Dates = field(kw_only=True)

    def _build(self) -> _native.Product:
        return _native.Product("bermudan", (*timing(self.dates), *self._option()))


@dataclass(frozen=True)
class American(_Option):
    """The same at so many evenly spaced `dates`, with a closer rule under flat Black-Scholes."""

    dates: int = field(kw_only=True)

    def _build(self) -> _native.Product:
        return _native.Product("american", (*self._option(), whole("dates", self.dates, 1, U32)))


@dataclass(frozen=True)
class Basket(Product):
    """An option on a weighted sum of the assets. The weights 1 and -1 make a spread option."""

    kind: str
    strike: float
    expiry: float
    weights: ArrayLike

    def _build(self) -> _native.Product:
        rest = number("strike", self.strike), number("expiry", self.expiry)
        return _native.Product(
            "basket", (text("kind", self.kind), floats("weights", self.weights), *rest)
        )


@dataclass(frozen=True)
class Swap(Product):
    """A "payer" or a "receiver" swap. Its `dates` are its start, and the end of each period."""

    side: str
    notional: float
    fixed_rate: float
    dates: Dates
    #: The years that each period counts for, if not those between its dates.
    accruals: ArrayLike | None = None

    def _terms(self) -> tuple[Any, ...]:
        sizes = number("notional", self.notional), number("fixed_rate", self.fixed_rate)
        accruals = None if self.accruals is None else [floats("accruals", self.accruals)]
        return text("side", self.side), *sizes, *schedule(self.dates), accruals

    def _build(self) -> _native.Product:
        return _native.Product("swap", self._terms())


@dataclass(frozen=True)
class Swaption(Product):
    """The right to enter a swap at its start, or if `bermudan` the rest of it at any period's."""

    swap: Swap
    bermudan: bool = False

    def _build(self) -> _native.Product:
        if not isinstance(self.swap, Swap):
            raise invalid("swap", self.swap, "it must be a Swap")
        name = "bermudan_swaption" if flag("bermudan", self.bermudan) else "european_swaption"
        return _native.Product(name, self.swap._terms())


@dataclass(frozen=True)
class Positions(Product):
    """A netted set on the same paths. The tally `positions` of its price has the value of each.

    Each is `(quantity, product)`, or `(quantity, product, asset)` for one of several assets.
    """

    held: Sequence[tuple[Any, ...]]

    def _build(self) -> _native.Product:
        rule = "it must be a list of (quantity, product) or (quantity, product, asset)"
        if not isinstance(self.held, Sequence):
            raise invalid("the positions", self.held, rule)
        for i, own in enumerate(self.held):
            if not isinstance(own, tuple | list) or len(own) not in (2, 3):
                raise invalid(f"position {i}", own, rule)
        held, products = [], _told_apart([own[1] for own in self.held])
        for i, (own, product) in enumerate(zip(self.held, products, strict=True)):
            asset = whole("asset", own[2], 0, U32) if len(own) == 3 else None
            held.append(
                (number("quantity", own[0]), native_product(f"position {i}", product), asset)
            )
        object.__setattr__(
            self, "_depth", 1 + max((_depth(own[1]) for own in self.held), default=0)
        )
        whole("the depth of the positions", _depth(self), 1, 32)
        return _native.Product("positions", (held,))


def _told_apart(products: list[Any]) -> list[Any]:
    """The same, with a name for each payoff's own value of a parameter in which they differ."""
    own = {
        i: one._signature().defaults for i, one in enumerate(products) if isinstance(one, Payoff)
    }
    any_of = {name: value for defaults in own.values() for name, value in defaults.items()}
    differ = {n for defaults in own.values() for n, x in defaults.items() if not same(x, any_of[n])}
    labels = {i: {n: f"{n}[{i}]" for n in differ & defaults.keys()} for i, defaults in own.items()}
    return [
        replace(one, _labels=labels[i]) if labels.get(i) else one for i, one in enumerate(products)
    ]


def _depth(product: Product) -> int:
    return int(getattr(product, "_depth", 0))


@dataclass(frozen=True)
class Payoff(Product):
    """Your own product. `function(market)` gives today's value of what one path pays.

    It is traced as a kernel is, perhaps several times. Its keyword arguments are parameters, by
    which `price` can take `sensitivities`, and `payoff(strike=110)` has other values for them. In
    `Positions` that differ in one, it is called `strike[0]`, `strike[1]` and so on.
    """

    expiry: float
    function: Callable[..., Any]
    _labels: dict[str, str] = field(default_factory=dict, kw_only=True, repr=False, compare=False)

    def __call__(self, **parameters: Any) -> Payoff:
        """The same product with other parameters."""
        for name in parameters.keys() - (known := self._signature().defaults):
            raise invalid("parameter", name, f"it must be one of {list(known)}")
        return Payoff(self.expiry, partial(self.function, **parameters))

    def _signature(self) -> Signature:
        return Signature(self.function, "the market")

    def _build(self) -> _native.Product:
        function, signature = self.function, self._signature()
        signature.labels = self._labels

        def value(k: _native.Handle, market: _native.Handle) -> list[Any]:
            with lent_tracer(k) as tracer:
                return [as_number(signature.call(function, Market(market, tracer), tracer))]

        return _native.Product("payoff", (number("expiry", self.expiry), callback(value)))
