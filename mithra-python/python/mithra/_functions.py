"""NumPy's functions that are no ufuncs, such as `where` and `sort`, on traced values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mithra import _numpy, _operations
from mithra._errors import untraceable
from mithra._values import Held, Operand, Value, Vars


def _is_whole(a: Operand) -> bool:
    return _operations.kind(0, *_numpy.objects(a).flat) != _operations.NUMBER


def around(a: Operand, decimals: int = 0) -> Any:
    """`np.round`."""
    if decimals >= 0 and _is_whole(a):
        return a
    scale = 10.0 ** abs(decimals)
    if decimals == 0:
        return np.rint(a)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


def _where(condition: Operand, x: Operand = None, y: Operand = None) -> Any:
    if x is None or y is None:
        raise untraceable("np.where needs all three of its arguments in a kernel")
    return _numpy.each(_operations.where, condition, x, y)


def _select(condlist: Any, choicelist: Any, default: Operand = 0) -> Any:
    for holds, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(holds, choice, default)
    return default


def _interp(x: Operand, xp: Any, fp: Any, left: Operand = None, right: Operand = None) -> Any:
    found = _numpy.tracer().curve(xp, fp)(x)
    found = found if left is None else _where(np.less(x, xp[0]), left, found)
    return found if right is None else _where(np.greater(x, xp[-1]), right, found)


def _nan_to_num(x: Operand, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if _is_whole(x):
        return x
    most = float(np.finfo(float).max)
    ends = [most if posinf is None else posinf, -most if neginf is None else neginf]
    return _select([np.isnan(x), x == np.inf, x == -np.inf], [nan, *ends], x)


def _isclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (np.abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)


def _like(value: float) -> Callable[..., Any]:
    def like(a: Operand, dtype: Any = None) -> Any:
        # Plain numbers, such as those that an array of them starts with, leave it one of floats.
        is_whole = all(isinstance(x, Value) for x in _numpy.objects(a).flat) and _is_whole(a)
        return _numpy.traced(
            _numpy.objects(np.full(np.shape(a), value, dtype or (int if is_whole else float)))
        )

    return like


def _along(line: Callable[[list[Any]], Any], a: Any, axis: int | None) -> Any:
    """A function of each line of entries."""
    a = _numpy.objects(a).ravel() if axis is None else _numpy.objects(a)
    return _numpy.traced(
        np.apply_along_axis(lambda own: _numpy.objects(line(list(own))), axis or 0, a)
    )


def _sorted(line: list[Any]) -> list[Any]:
    """Batcher's merge exchange, whose comparisons do not depend on the values. NaN spreads."""
    top = p = 1 << max(len(line) - 1, 1).bit_length() - 1
    while p:
        q, r, d = top, 0, p
        while d:
            for i in (i for i in range(len(line) - d) if i & p == r):
                pair = line[i], line[i + d]
                line[i], line[i + d] = np.minimum(*pair), np.maximum(*pair)
            q, r, d = q // 2, p, q - p
        p //= 2
    return line


def _median(line: list[Any]) -> Any:
    line = _sorted(line)
    return (line[(len(line) - 1) // 2] * 1.0 + line[len(line) // 2]) / 2


def _place_of(beats: np.ufunc) -> Callable[..., Any]:
    def first(line: list[Any]) -> Any:
        best, place = line[0], 0
        for i, x in enumerate(line[1:], 1):
            wins = beats(x, best) | np.isnan(x) & ~np.isnan(best)
            best, place = _where(wins, x, best), _where(wins, i, place)
        return place

    return lambda a, axis=None: _along(first, a, axis)


def cholesky(a: Any) -> Any:
    """The lower factor of a matrix. An item fails if that is not positive definite."""
    matrix = _numpy.objects(a)
    if matrix.ndim != 2 or len(matrix) != len(matrix.T):
        raise untraceable(f"the matrix has the shape {matrix.shape}; it must be square")
    factor = _numpy.objects(np.zeros(matrix.shape))
    for i, j in zip(*np.tril_indices(len(matrix)), strict=True):
        rest = matrix[i, j] - sum(factor[i, m] * factor[j, m] for m in range(j))
        if i == j:
            holds = rest >= 0 if i == len(matrix) - 1 else rest > 0
            rest = _numpy.tracer().require(
                holds, rest, "a pivot", "the matrix must be positive definite"
            )
        factor[i, j] = np.sqrt(rest) if i == j else rest / factor[j, j]
    return factor.view(Vars)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "select": _select,
    "interp": _interp,
    "round": around,
    "around": around,
    "nan_to_num": _nan_to_num,
    "isclose": _isclose,
    "zeros_like": _like(0.0),
    "ones_like": _like(1.0),
    "sort": lambda a, axis=-1: _along(_sorted, a, axis),
    "median": lambda a, axis=None: _along(_median, a, axis),
    "argmax": _place_of(np.greater),
    "argmin": _place_of(np.less),
    "count_nonzero": lambda a, axis=None: np.sum(np.not_equal(a, 0) * 1, axis),
    "cholesky": cholesky,
}


def function(own: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """`__array_function__`. What is not ours is NumPy's own code, on arrays of traced values."""
    if own.__name__ in _FUNCTIONS:
        return _FUNCTIONS[own.__name__](*arguments, **named)

    def arrays(given: Any) -> Any:
        if isinstance(given, list | tuple):
            return type(given)(map(arrays, given))
        return _numpy.objects(given).view(Vars) if isinstance(given, Held) else given

    named = {key: arrays(value) for key, value in named.items()}
    try:
        return _numpy.traced(
            np.empty(0).__array_function__(own, (np.ndarray,), arrays(arguments), named)
        )
    except (TypeError, AttributeError) as error:
        if any(map(callable, (*arguments, *named.values()))):
            raise
        lack = f"np.{own.__name__} cannot do this with traced values; build it from ufuncs"
        raise untraceable(lack) from error
