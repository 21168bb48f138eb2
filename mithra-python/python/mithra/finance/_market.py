"""What your own payoff is given, and what your own model is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from mithra import _native, _numpy
from mithra._captured import as_body
from mithra._checks import U32, number, text, whole
from mithra._declared import Declared
from mithra._errors import untraceable
from mithra._layout import State, pair
from mithra._operations import as_number, as_value
from mithra._tables import Surface, Table
from mithra._tracer import S, Tracer, constants
from mithra._values import CLASSES, Held, Operand, Var, Vars, array, call, callback
from mithra.finance._terms import Dates, VolatilityCurve, curve, timing

if TYPE_CHECKING:
    from mithra.finance._products import Product


@contextmanager
def lent_tracer(handle: _native.Handle) -> Iterator[Tracer]:
    """The tracer of a kernel that the library is tracing."""
    tracer = Tracer(handle, Declared({}, None))
    with tracer._current():
        yield tracer


def _asking(name: str, receiver: str, doc: str) -> Any:
    """A property that the library traces."""

    def get(self: Held) -> Any:
        made = call(receiver, name, self)
        return array(made) if isinstance(made, list) else made

    return property(get, doc=doc)


class Fixing(Held):
    """The market at one date of a walk."""

    price: Var = _asking("price", "thing", "The price of the first, or only, asset.")
    prices: Vars = _asking("prices", "thing", "The price of each asset.")
    log_return: Var = _asking("log_return", "thing", "The logarithm of the price over the spot.")
    state: Vars = _asking("state", "thing", "The model's own state, such as Heston's variance.")
    index: Var = _asking("index", "thing", "The date's number, from 0. Past dates count.")
    time: Var = _asking("time", "thing", "The years from today.")
    discount: Var = _asking("discount", "thing", "Today's value, on this path, of 1 paid now.")


CLASSES["fixing"] = Fixing


def _fixing(date: object) -> Fixing:
    if not isinstance(date, Fixing):
        raise untraceable("a date of a walk is needed here, such as market.at_expiry() gives")
    return date


class Chances(NamedTuple):
    """How a path stands against a level at one date. Each is 0 or 1 unless Greeks are wanted."""

    #: That it touches now, for the first time.
    touch: Var
    #: That it has still not touched.
    alive: Var


class Survivor(NamedTuple):
    """The last state, the chance that the path never touched, and where it then ends."""

    state: Any
    alive: Var
    end: Fixing


class Offer(NamedTuple):
    """What exercise pays, with any `variables` to regress the choice on, or its whole `basis`."""

    value: Operand
    variables: Any = None
    basis: Any = None


class Ledger(Held):
    """Keeps how a contract stands after each of its dates, for its exposures."""

    def note(
        self, date: Fixing, variables: Any = (), paid: Operand = 0.0, alive: Any = True
    ) -> None:
        """Notes today's value of what it has `paid`, and what else its future depends on."""
        standing = as_number(paid), as_value(alive), _numpy.numbers(variables)
        call("thing", "note", self, _fixing(date), *standing)


class Market(Held):
    """What a payoff is valued on. All the walks of one payoff are on one path."""

    def __init__(self, handle: _native.Handle, tracer: Tracer, asset: int | None = None) -> None:
        super().__init__(handle)
        #: For parameters, tables, loops and further draws.
        self.tracer, self._asset = tracer, asset

    def _call(self, name: str, *arguments: object) -> Any:
        return call("lent", name, self, self._asset, *arguments)

    def on_asset(self, asset: int) -> Market:
        """The same market with just one of its assets, counted from 0."""
        most = U32 if self._asset is None else 0
        return Market(
            self._handle, self.tracer, whole("asset", asset, 0, most) + (self._asset or 0)
        )

    @property
    def spot(self) -> Var:
        """The first asset's price today."""
        made: Var = self._call("spot")
        return made

    @property
    def spots(self) -> Vars:
        """Each asset's price today."""
        return array(self._call("spots"))

    def today(self) -> Fixing:
        """The market as it is today."""
        return _fixing(self._call("today"))

    def at_expiry(self) -> Fixing:
        """The end of the path, for a payoff that needs no more."""
        return _fixing(self._call("at_expiry"))

    def discount(self, years: float) -> Var:
        """Today's value of 1 paid in so many years."""
        made: Var = self._call("discount", number("years", self.tracer.fixed(years)))
        return made

    def bond(self, date: Fixing, maturity: float) -> Var:
        """What 1 paid at `maturity` is worth at an earlier date."""
        maturity = number("maturity", self.tracer.fixed(maturity))
        made: Var = self._call("bond", _fixing(date), maturity)
        return made

    def chance_above(self, date: Fixing, level: Operand) -> Var:
        """1 if the price is above `level`, or else 0. For Greeks it is the chance of that."""
        made: Var = self._call("chance_above", _fixing(date), as_number(level))
        return made

    def control(self, control: Operand) -> None:
        """Offers a control variate: something that moves with the payoff, with a mean of zero."""
        self._call("control", as_number(control))

    def value(self, product: Product) -> Var:
        """Today's value of what another product pays on this path."""
        from mithra.finance._products import native_product

        made: Var = self._call("value", native_product("product", product))
        return made

    def ledger(self, dates: Dates, variables: Any = ()) -> Ledger:
        """A ledger for a walk, which starts with these `variables`. Exposures need one."""
        return Ledger(self._call("ledger", *timing(dates), 0.0, True, _numpy.numbers(variables)))

    def walk(self, dates: Dates, state: S, visit: Callable[[S, Fixing], S]) -> tuple[S, Fixing]:
        """Runs `state = visit(state, date)` at each date, and gives the last state and date."""
        own = State(state)
        advance = callback(
            lambda values, date, _: [own.next(as_body(visit)(own.build(values), date))]
        )
        last, end = self._call("walk", own.initial, advance, *timing(dates))
        return own.build(last), end

    def _watch(self, name: str, level: Operand, dates: Dates, state: Any, visit: Any) -> Survivor:
        own = State(state)

        def advance(values: list[Any], date: Fixing, chances: list[Var]) -> list[Any]:
            return [own.next(as_body(visit)(own.build(values), date, Chances(*chances)))]

        last, *rest = self._call(
            name, own.initial, callback(advance), *timing(dates), as_number(level)
        )
        return Survivor(own.build(last), *rest)

    def walk_above(
        self, floor: Operand, dates: Dates, state: S, visit: Callable[[S, Fixing, Chances], S]
    ) -> Survivor:
        """`walk`, with smooth Greeks, for a payoff that changes at or below `floor` on a date.

        Multiply what is paid at the touch by `chances.touch`, and all else by the chance of being
        alive. The result is right in the mean, so only scale it and add to it.
        """
        return self._watch("walk_above", floor, dates, state, visit)

    def walk_below(
        self, ceiling: Operand, dates: Dates, state: S, visit: Callable[[S, Fixing, Chances], S]
    ) -> Survivor:
        """The same for a price at or above `ceiling`."""
        return self._watch("walk_below", ceiling, dates, state, visit)

    def exercise(self, dates: Dates, state: S, offer: Callable[[S, Fixing], tuple[S, Any]]) -> Var:
        """Today's value of the right to take, at one date or none, what `offer` gives there.

        That returns the next state, and a value in that date's money or an `Offer`.
        """
        own = State(state)

        def advance(values: list[Any], date: Fixing) -> list[Any]:
            after, given = pair(as_body(offer)(own.build(values), date), "the state, and the offer")
            value, *regressors = given if isinstance(given, Offer) else Offer(given)
            lists = (None if part is None else [_numpy.numbers(part)] for part in regressors)
            return [own.next(after), as_number(value), *lists]

        made: Var = self._call("exercise", own.initial, callback(advance), *timing(dates))
        return made


class Move(NamedTuple):
    """One step of a price's logarithm: `drift + spread * shock`, for a normal that mithra draws."""

    drift: Operand
    spread: Operand
    #: The step's whole variance, jumps aside.
    variance: Operand


class Inputs(Held):
    """Where a model declares its numbers, so that risks are taken by them."""

    def __init__(self, handle: _native.Handle, tracer: Tracer) -> None:
        super().__init__(handle)
        self.tracer = tracer

    def param(self, name: str, value: float) -> Var:
        """A parameter of the model. Vega is by the one called `volatility`."""
        made: Var = call("lent", "param", self, text("name", name), number(name, value))
        return made

    def table(self, name: str, values: Any) -> Table:
        """An array, with a risk by each entry."""
        own = constants(text("name", name), values, None)
        return Table(call("lent", "table", self, name, own.ravel()), name, own, lambda: own)

    def surface(self, name: str, rows: Any, columns: Any, values: Any) -> Surface:
        """A bilinear surface, with a risk by each node."""
        axes, own = (
            (constants("rows", rows), constants("columns", columns)),
            constants(name, values, 2),
        )
        if own.shape != (shape := tuple(map(len, axes))):
            raise untraceable(f"the surface's values have the shape {own.shape}, and not {shape}")
        return Surface(call("lent", "surface", self, text("name", name), *axes, own.ravel()))


class Step(Inputs):
    """One time step, as a model sees it."""

    dt: Var = _asking("dt", "lent", "Its length, in years.")
    time: Var = _asking("time", "lent", "The years from today to its start.")
    price: Var = _asking("price", "lent", "The asset's price at its start.")
    growth: Var = _asking("growth", "lent", "The interest over it, less the dividend yield.")
    longest: float = _asking("longest", "lent", "The length of the path's longest step.")
    horizon: float = _asking("horizon", "lent", "The years to the path's end.")

    def normal(self, factor: int = 0) -> Var:
        """One of the model's own independent standard normals, from 0."""
        made: Var = call("lent", "normal", self, whole("factor", factor, 0, U32))
        return made

    def lognormal(self, volatility: Operand) -> Move:
        """The move at this volatility all through the step."""
        return Move(*call("lent", "lognormal", self, as_number(volatility)))

    def correlated(self, volatility: Operand, rho: Operand, normal: Operand) -> Move:
        """The same where the price has the correlation `rho` with a normal that moves the state."""
        return Move(*call("lent", "correlated", self, *map(as_number, (volatility, rho, normal))))

    def diffusion(self, volatility: float | VolatilityCurve) -> Move:
        """The move at the forward volatility of a curve, with a risk by each of its pillars."""
        return Move(
            *call("lent", "diffusion", self, *curve("volatility", volatility, VolatilityCurve))
        )
