"""The `k` of a kernel: its inputs, its draws, and its loops and branches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Never, TypeAlias

import numpy as np

from mithra import _checks, _functions, _native, _numpy
from mithra._captured import as_body
from mithra._checks import U32, Floats, text, whole
from mithra._declared import Declared
from mithra._errors import invalid, untraceable
from mithra._layout import State, pair
from mithra._operations import as_integer, as_number, as_value
from mithra._tables import Array, Bridge, Curve, Surface, Table, Tally
from mithra._values import TRACER, Held, Int, Operand, Value, Var, Vars, array, call, callback

#: What a loop carries: a value, or a tuple, list, dict or array of them.
S: TypeAlias = Any

#: `None` for one value, or the shape of an array of them.
Size = int | tuple[int, ...] | None

#: The most values in an array that is unrolled into a kernel.
_MOST_UNROLLED = 2**20
_MOST_STEPS = 2**24


def constants(field: str, values: Any, axes: int | None = 1) -> Floats:
    """An array that must be known while tracing. A parameter that is one becomes fixed."""
    if isinstance(values, Table):
        values = values._fix()
    elif isinstance(values, Vars | Held) or any(isinstance(x, Held) for x in _entries(values)):
        raise untraceable(f"{field} must be a plain array or a parameter, and not be computed")
    return _checks.floats(field, values, axes)


def _entries(values: Any) -> Any:
    return values if isinstance(values, list | tuple) else ()


def _shape(field: str, shape: Any, most: int) -> tuple[int, ...]:
    axes = shape._fix() if isinstance(shape, Table) else shape
    axes = axes if isinstance(axes, tuple | list | np.ndarray) else [axes]
    found = tuple(whole(field, length, 1, most) for length in axes)
    whole(f"the product of {field}", np.prod(found, dtype=object), 1, most)
    return found


def _digest(*arrays: Floats) -> str:
    """A name for arrays that were given none."""
    from hashlib import blake2b

    digest = blake2b(repr([own.shape for own in arrays]).encode(), digest_size=8)
    for own in arrays:
        digest.update(own.tobytes())
    return f"constant.{digest.hexdigest()}"


class Tracer(Held):
    """What a kernel's function is given first. Each call of a distribution is a new draw.

    A distribution's parameters may be traced, and they broadcast with `size` as NumPy's do.
    """

    def __init__(self, handle: _native.Handle, declared: Declared) -> None:
        super().__init__(handle)
        self._declared = declared

    @contextmanager
    def _current(self) -> Iterator[None]:
        token = TRACER.set(self)
        try:
            yield
        finally:
            TRACER.reset(token)

    def _call(self, name: str, *arguments: object) -> Any:
        return call("lent", name, self, *arguments)

    def param(self, name: str, value: float) -> Var:
        """A parameter, as a keyword argument is. Calling the kernel with that name changes it."""
        now = self._declared.number(text("name", name), value)
        made: Var = self._call("param", name, _checks.number(name, now))
        made._fix = lambda: self._declared.fix(name, now)
        return made

    def table(self, name: str, values: Any) -> Table:
        """The same for an array."""
        now = self._declared.table(text("name", name), constants(name, values, None))
        fix = lambda: self._declared.fix(name, now)
        return Table(self._call("table", name, now.ravel()), name, now, fix)

    def constant(self, values: Any) -> Table:
        """An array that is no parameter, so that a traced value can index it."""
        now = np.atleast_1d(constants("the constant", values, None))
        if not isinstance(values, Table):
            _checks.exact("the constant", values)
        name = _digest(now)
        return Table(self._call("table", name, now.ravel()), name, now, lambda: now)

    def fixed(self, parameter: Any) -> Any:
        """A parameter's plain value. The kernel is then traced again for each other value of it."""
        if not isinstance(parameter, Held):
            return parameter
        if not (isinstance(parameter, Value | Table) and parameter._fix):
            raise untraceable("k.fixed takes a parameter as it was given, and nothing computed")
        return parameter._fix()

    def column(self, key: str | int) -> Any:
        """The item's entry in a column, by its name or its number. It has the column's type."""
        return self._column(*((key, None) if isinstance(key, str) else (None, whole("key", key))))

    def _column(self, name: str | None, position: int | None) -> Any:
        place, kind = self._declared.column(name, position)
        made = self._call("column" if kind == "number" else "int_column", place)
        return made != 0 if kind == "condition" else made

    def index(self) -> Var:
        """The item's index as a number: its path, or its row."""
        made: Var = self._call("index")
        return made

    def rounded_index(self) -> Var:
        """The same where the precision may not hold it, so that late items may share one."""
        made: Var = self._call("rounded_index")
        return made

    def int_index(self) -> Int:
        """The item's index, exactly."""
        made: Int = self._call("int_index")
        return made

    def _draw(self, name: str, size: Size, *given: Operand, whole_first: int = 0) -> Any:
        def one(_: object, *own: Operand) -> Any:
            own = (*map(as_integer, own[:whole_first]), *map(as_number, own[whole_first:]))
            return self._call(name, *own)

        blank = 0 if size is None else np.zeros(_shape("size", size, _MOST_UNROLLED))
        return _numpy.each(one, blank, *given)

    def _spread(self, name: str, size: Size, start: Operand, width: Operand) -> Any:
        if size is None:
            size = np.broadcast_shapes(np.shape(start), np.shape(width)) or None
        drawn = self._draw(name, size)
        drawn = drawn if isinstance(width, float) and width == 1.0 else width * drawn
        return drawn if isinstance(start, float) and start == 0.0 else start + drawn

    def normal(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Size = None) -> Any:
        """A normal with the mean `loc` and the standard deviation `scale`."""
        if isinstance(scale, int | float) and scale < 0:
            raise invalid("scale", scale, "it must not be negative")
        return self._spread("normal", size, loc, scale)

    def uniform(self, low: Operand = 0.0, high: Operand = 1.0, size: Size = None) -> Any:
        """A uniform between `low` and `high`. By default it is never 0 or 1."""
        return self._spread("uniform", size, low, np.subtract(high, low))

    def exponential(
        self, *unnamed: Never, rate: Operand = None, scale: Operand = None, size: Size = None
    ) -> Any:
        """An exponential, by its `rate` or by its mean, `scale`. By default both are 1."""
        if unnamed:
            raise untraceable("say which is meant: k.exponential(rate=…) or k.exponential(scale=…)")
        if rate is not None and scale is not None:
            raise untraceable("an exponential takes its rate or its scale, and not both")
        rate = rate if scale is None else np.divide(1.0, scale)
        return self._draw("exponential", size, 1.0 if rate is None else rate)

    def gamma(self, shape: Operand, scale: Operand = 1.0, size: Size = None) -> Any:
        """A gamma, whose mean is `shape * scale`."""
        return self._draw("gamma", size, shape, scale)

    def beta(self, alpha: Operand, beta: Operand, size: Size = None) -> Any:
        """A beta, whose mean is `alpha / (alpha + beta)`."""
        return self._draw("beta", size, alpha, beta)

    def chi_squared(self, freedom: Operand, size: Size = None) -> Any:
        """A chi-squared, whose degrees of `freedom` need not be whole."""
        return self._draw("chi_squared", size, freedom)

    def student_t(self, freedom: Operand, size: Size = None) -> Any:
        """A Student's t, whose degrees of `freedom` need not be whole."""
        return self._draw("student_t", size, freedom)

    def poisson(self, mean: Operand, size: Size = None) -> Any:
        """A Poisson count."""
        return self._draw("poisson", size, mean)

    def binomial(self, trials: Operand, chance: Operand, size: Size = None) -> Any:
        """The successes in so many `trials`."""
        return self._draw("binomial", size, trials, chance, whole_first=1)

    def integer(self, low: Operand, high: Operand, size: Size = None) -> Any:
        """An integer from `low` up to but not including `high`, each with the same chance."""
        return self._draw("integer", size, low, high, whole_first=2)

    def choice(self, *unnamed: Never, weights: Any = None) -> Int:
        """The place of one of some weights, with a chance in proportion to it.

        The cost of plain weights does not grow with their number. That of traced ones does.
        """
        if unnamed or weights is None:
            raise untraceable(
                "k.choice(weights=…) gives a place among weights; to pick one of some values, "
                "write k.constant(values)[k.choice(weights=…)]"
            )
        entries = _numpy.objects(weights).ravel()
        is_traced = any(isinstance(weight, Value) for weight in entries)
        made: Int = (
            self._call("choice_among", list(map(as_number, entries)))
            if is_traced
            else self._call("choice", constants("weights", weights))
        )
        return made

    def direction(self) -> Vars:
        """The three coordinates of a point on the sphere of radius 1, evenly spread."""
        return array(self._call("direction"))

    def correlated(self, correlation: Any, normals: Any = None) -> Vars:
        """Standard normals with this matrix of correlations: new ones, or mixed from `normals`.

        Its entries may be traced, as in `[[1, rho], [rho, 1]]`. An array that is a parameter is
        fixed instead, and may be singular; give `mithra.array(parameter)` for slopes by it.
        """
        entries = () if isinstance(correlation, Table) else _numpy.objects(correlation).flat
        if any(isinstance(entry, Value) for entry in entries):
            factor = _functions.cholesky(correlation)
            return array(factor @ (self.normal(size=len(factor)) if normals is None else normals))
        matrix = constants("correlation", correlation, 2)
        normals = self.normal(size=len(matrix)) if normals is None else normals
        given = _numpy.numbers(normals)
        return array(self._call("correlated", _digest(matrix) + ".factor", matrix.ravel(), given))

    def bridge(self, steps: Any, motions: int = 1) -> Bridge:
        """Draws Brownian motions of so many equal `steps`, or of those that end at these times."""
        motions = whole("motions", motions, 1, U32)
        if np.ndim(steps):
            return Bridge(self._call("bridge_at", constants("steps", steps), motions))
        return Bridge(self._call("bridge", whole("steps", steps, 1, U32), motions))

    def _grid(self, kind: str, values: Any, **axes: Any) -> _native.Handle:
        knots = [constants(field, own) for field, own in axes.items()]
        is_table = isinstance(values, Table)
        now = values._values if is_table else constants("values", values, len(knots))
        if now.shape != (shape := tuple(map(len, knots))):
            raise untraceable(f"the {kind}'s values have the shape {now.shape}, and not {shape}")
        name = values._key if is_table else _digest(now, *knots)
        made: _native.Handle = self._call(kind, name, *knots, now.ravel())
        return made

    def curve(self, knots: Any, values: Any) -> Curve:
        """A function through `values` at rising `knots`, as `np.interp` gives."""
        return Curve(self._grid("curve", values, knots=knots))

    def surface(self, rows: Any, columns: Any, values: Any) -> Surface:
        """A bilinear function through `values`, which has a row for each of `rows`."""
        return Surface(self._grid("surface", values, rows=rows, columns=columns))

    def array(self, shape: int | tuple[int, ...]) -> Array:
        """An array of zeros for each item."""
        axes = _shape("shape", shape, 2**20)
        return Array(self._call("array", int(np.prod(axes))), axes, "an array")

    def tally(self, name: str, shape: int | tuple[int, ...]) -> Tally:
        """A named grid of sums, with one to three axes."""
        axes = _shape("shape", shape, 2**24)
        whole("the number of a tally's axes", len(axes), 1, 3)
        return Tally(self._call("tally", text("name", name), axes), axes)

    def require(self, holds: Operand, value: Operand, field: str, rule: str) -> Var:
        """`value`. Unless it `holds`, an item that uses it fails with the `field` and `rule`."""
        words = text("field", field), text("rule", rule)
        made: Var = self._call("require", as_value(holds), as_number(value), *words)
        return made

    def _loop(self, name: str, state: State, body: Callable[..., Any], *more: object) -> Any:
        return state.build(self._call(name, state.initial, callback(body), *more))

    def repeat(self, steps: int, state: S, body: Callable[[S, Var], S]) -> S:
        """Runs `state = body(state, step)` so many times. The body is traced once."""
        own = State(state)
        advance = lambda values, step: [own.next(as_body(body)(own.build(values), step))]
        return self._loop("repeat", own, advance, whole("steps", steps, 0, _MOST_STEPS))

    def repeat_until(self, cap: int, state: S, body: Callable[[S, Var], tuple[S, Operand]]) -> S:
        """Runs `state, done = body(state, step)` until it is done, and so at least once.

        An item that is not done after `cap` steps fails. A high cap costs nothing until then,
        but Ctrl-C waits for the items that are under way.
        """
        own = State(state)

        def advance(values: list[Any], step: Var) -> list[Any]:
            returned = as_body(body)(own.build(values), step)
            is_state_alone = len(own.layout.parts) == 2 and own.layout.values(returned) is not None
            what = "the state, and whether it is done"
            after, done = pair(None if is_state_alone else returned, what)
            return [own.next(after), as_value(done)]

        return self._loop(
            "repeat_until", own, advance, _name(body), whole("cap", cap, 0, _MOST_STEPS)
        )

    def repeat_while(
        self, cap: int, state: S, condition: Callable[[S], Operand], body: Callable[[S, Var], S]
    ) -> S:
        """Runs `state = body(state, step)` while `condition(state)` holds, up to `cap` times."""
        own, cap = State(state), whole("cap", cap, 0, _MOST_STEPS)
        advance = lambda values, step: [own.next(as_body(body)(own.build(values), step))]
        test = callback(lambda values: [as_value(as_body(condition)(own.build(values)))])
        return self._loop("repeat_while", own, advance, _name(body), cap, test)

    def when(self, condition: Operand, state: S, body: Callable[[S], S]) -> S:
        """`body(state)` where the condition holds, and `state` elsewhere, at no cost there."""
        own = State(state)
        advance = lambda values, _: [own.next(as_body(body)(own.build(values)))]
        return self._loop("when", own, advance, as_value(condition))

    def branch(self, condition: Operand, yes: Callable[[], S], no: Callable[[], S]) -> S:
        """`yes()` where the condition holds, and `no()` elsewhere. An item runs only its side."""
        sides: list[State] = []

        def first() -> list[Any]:
            sides.append(State(as_body(yes)()))
            return [sides[0].initial]

        second = callback(lambda: [sides[0].next(as_body(no)())])
        values = self._call("branch", [], callback(first), as_value(condition), second)
        return sides[0].build(values)


def _name(body: object) -> str:
    return str(getattr(body, "__name__", "loop"))
