"""NumPy's ufuncs on single values, as the library's operations."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mithra._errors import untraceable
from mithra._values import TRACER, Condition, Operand, Value, Var, call

CONDITION, INTEGER, NUMBER = range(3)


def scalar(x: Operand) -> Value | bool | int | float:
    """One traced value, or a plain number as Python's own type."""
    if isinstance(x, np.generic | np.ndarray) and np.ndim(x) == 0:
        x = float(x) if x.dtype.kind == "f" else x.item()
    if not isinstance(x, Value | int | float):
        raise untraceable(f"one real number is needed here, and not {type(x).__name__} {x!r:.60}")
    return x


def kind(*operands: Operand) -> int:
    """The type that holds them all."""
    kinds = (scalar(x) for x in operands)
    return max(
        NUMBER if isinstance(x, Var | float) else not isinstance(x, Condition | bool) for x in kinds
    )


def as_number(x: Operand) -> Value | float:
    """An operand of a number's operation."""
    found = scalar(x)
    return found if isinstance(found, Value) else float(found)


def as_integer(x: Operand) -> Value | int:
    """An operand of an integer's operation. A plain one from 2**63 on wraps, as a hash's may."""
    found = scalar(x)
    if isinstance(found, Var) and found._fix and isinstance(found._fix(), int):
        found = found._fix()
    if isinstance(found, Var | float):
        raise untraceable(
            "an integer is needed here, and not a number: use x.astype(int). & and | bind more "
            "tightly than a comparison, so write (a < b) & (c < d)"
        )
    if isinstance(found, Value):
        return found
    if not -(2**63) <= found < 2**64:
        raise untraceable(f"the integer {found} does not fit in 64 bits")
    return (int(found) + 2**63) % 2**64 - 2**63


def as_value(x: Operand) -> Value | bool | int | float:
    """An operand that keeps its type."""
    return as_integer(x) if kind(x) == INTEGER else scalar(x)


def number(name: str, *operands: Operand) -> Any:
    """An operation on numbers."""
    return call("number", name, *map(as_number, operands))


def integer(name: str, *operands: Operand) -> Any:
    """An operation on integers."""
    return call("integer", name, *map(as_integer, operands))


def condition(name: str, *operands: Operand) -> Any:
    """An operation on conditions. Any other value holds unless it is 0."""
    return call("condition", name, *map(as_value, operands))


def _either(name: str, *operands: Operand) -> Any:
    return (number if kind(*operands) == NUMBER else integer)(name, *operands)


def _bitwise(name: str, *operands: Operand) -> Any:
    return (condition if kind(*operands) == CONDITION else integer)(name, *operands)


def _rounded(name: str, x: Operand) -> Any:
    return number(name, x) if kind(x) == NUMBER else x


def _or_logical(name: str, logical: str, a: Operand, b: Operand) -> Any:
    """An operation that has a `logical` twin, which keeps two conditions a condition."""
    return condition(logical, a, b) if kind(a, b) == CONDITION else _either(name, a, b)


def add(a: Operand, b: Operand) -> Any:
    """`a + b`. A sum along an axis counts conditions, as NumPy's does."""
    if kind(a, b) == CONDITION:
        raise untraceable(
            "Python takes + of two conditions for a count, and NumPy for `or`; write "
            "a.astype(int) + b or a | b"
        )
    return _either("add", a, b)


def where(holds: Operand, yes: Operand, no: Operand) -> Any:
    """`yes` where the condition holds, and `no` elsewhere."""
    name, convert = [
        ("select_condition", scalar),
        ("select_integer", as_integer),
        ("select_number", as_number),
    ][kind(yes, no)]
    return call("condition", name, as_value(holds), convert(yes), convert(no))


def _integer_power(base: Any, power: Any) -> Any:
    product = integer("itself", 1)
    if isinstance(power, Value):
        rule = "it must be from 0 to 63; for any other, make the base a float"
        checked = TRACER.get().require(
            (power >= 0) & (power < 64), power, "an integer's power", rule
        )
        bits = [checked.astype(int) >> place & 1 for place in reversed(range(6))]
    else:
        bits = [int(bit) for bit in f"{power:b}"]
    for bit in bits:
        product = product * product * where(bit, base, 1)
    return product


def _power(base: Operand, power: Operand) -> Any:
    power = scalar(power)
    if kind(base, power) != NUMBER and (isinstance(power, Value) or power >= 0):
        return _integer_power(integer("itself", base), power)
    if isinstance(power, Value):
        return number("powf", base, power)
    if power == 0.5:
        return number("sqrt", base)
    # Repeated squaring rounds at each step, so it is for small powers only.
    if abs(power) <= 16 and power == int(power):
        return call("number", "powi", as_number(base), int(power))
    return number("powf", base, power)


def _unless_nan(name: str, a: Operand, b: Operand) -> Any:
    if kind(a, b) != NUMBER:
        return integer(name, a, b)
    sides = (where(number("is_nan", x).continuous(), other, x) for x, other in [(a, b), (b, a)])
    return number(name, *sides)


def _fmod(a: Operand, b: Operand) -> Any:
    if kind(a, b) != NUMBER:
        return integer("rem", a, b)
    return _copysign(number("div_mod_floor", number("abs", a), number("abs", b))[1], a)


def _signbit(x: Operand) -> Any:
    return number("lt", x, 0.0) | (number("div", 1.0, x) < 0.0)


def _copysign(size: Operand, sign: Operand) -> Any:
    return where(_signbit(sign), -number("abs", size), number("abs", size))


def _sign(x: Operand) -> Any:
    return where(_either("gt", x, 0), 1, where(_either("lt", x, 0), -1, x))


def _logaddexp(a: Operand, b: Operand) -> Any:
    # Unlike `max` and `abs`, a choice keeps the slopes right where the two are equal.
    a, b = number("itself", a), number("itself", b)
    first = (a > b).continuous()
    high, low = where(first, a, b), where(first, b, a)
    gap = where((np.isinf(high)).continuous(), -math.inf, low - high)
    return where(np.isnan(low).continuous(), low, high + np.log1p(np.exp(gap)))


def _scaled(factor: float, x: Operand) -> Any:
    return number("mul", x, factor)


_OF_NUMBERS = {
    **{
        name: name
        for name in [
            "sqrt",
            "cbrt",
            "exp",
            "log2",
            "log10",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "hypot",
        ]
    },
    **{f"arc{name}": f"a{name}" for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2"]},
    "divide": "div",
    "fabs": "abs",
    "float_power": "powf",
    "isnan": "is_nan",
    "expm1": "exp_m1",
    "log": "ln",
    "log1p": "ln_1p",
    # Those of scipy.special.
    "erf": "erf",
    "erfc": "erfc",
    "gammaln": "ln_gamma",
    "ndtr": "normal_cdf",
    "ndtri": "inverse_normal",
}
_OF_EITHER = {
    "add": "add",
    "subtract": "sub",
    "negative": "neg",
    "absolute": "abs",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "equals",
}
_LOGICAL = {"and": "bitand", "or": "bitor", "xor": "bitxor"}

#: By the name of each ufunc.
UFUNCS: dict[str, Callable[..., Any]] = {
    **{ufunc: partial(number, name) for ufunc, name in _OF_NUMBERS.items()},
    **{ufunc: partial(_either, name) for ufunc, name in _OF_EITHER.items()},
    **{f"logical_{ufunc}": partial(condition, name) for ufunc, name in _LOGICAL.items()},
    **{f"bitwise_{ufunc}": partial(_bitwise, name) for ufunc, name in _LOGICAL.items()},
    **{name: partial(_rounded, name) for name in ("floor", "ceil", "trunc")},
    **{name: partial(_scaled, math.pi / 180) for name in ("deg2rad", "radians")},
    **{name: partial(_scaled, 180 / math.pi) for name in ("rad2deg", "degrees")},
    **{name: lambda x: x for name in ("positive", "conjugate", "real")},
    "multiply": partial(_or_logical, "mul", "bitand"),
    "imag": lambda _: 0.0,
    "logical_not": partial(condition, "not"),
    "invert": partial(_bitwise, "not"),
    "left_shift": partial(integer, "shl"),
    "right_shift": partial(integer, "shr"),
    "bitwise_count": lambda n: integer("count_ones", integer("abs", n)),
    "not_equal": lambda a, b: ~_either("equals", a, b),
    "rint": partial(_rounded, "round_ties_even"),
    "maximum": partial(_or_logical, "max", "bitor"),
    "minimum": partial(_or_logical, "min", "bitand"),
    "fmax": partial(_unless_nan, "max"),
    "fmin": partial(_unless_nan, "min"),
    "clip": lambda x, least, most: _either("min", _either("max", x, least), most),
    "divmod": lambda a, b: tuple(_either("div_mod_floor", a, b)),
    "floor_divide": lambda a, b: _either("div_mod_floor", a, b)[0],
    "remainder": lambda a, b: _either("div_mod_floor", a, b)[1],
    "fmod": _fmod,
    "power": _power,
    "square": lambda x: _either("mul", x, x),
    "reciprocal": partial(number, "div", 1.0),
    "exp2": partial(number, "powf", 2.0),
    "logaddexp": _logaddexp,
    "expit": lambda x: np.exp(-_logaddexp(0.0, number("neg", x))),
    "sign": _sign,
    "signbit": _signbit,
    "copysign": _copysign,
    "heaviside": lambda x, at: where(number("equals", x, 0.0), at, number("max", _sign(x), 0.0)),
    "isinf": lambda x: number("abs", x) == math.inf,
    "isfinite": lambda x: number("abs", x) < math.inf,
}
