"""NumPy's protocols for traced values: broadcasting, reductions, and functions such as `where`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mithra import _operations
from mithra._errors import untraceable
from mithra._values import TRACER, Held, Operand, Value, Vars, call

if TYPE_CHECKING:
    from mithra._tracer import Tracer

_SINGLE = Value | int | float | np.number | np.bool_


def tracer() -> Tracer:
    """That of the trace which is under way."""
    if (found := TRACER.get(None)) is None:
        # There is no trace, so this raises the error for a value that has escaped.
        call("number", "itself", 0.0)
    assert found is not None
    return found


def objects(values: Any) -> np.ndarray[Any, np.dtype[np.object_]]:
    """A plain array of objects, on which NumPy calls back for nothing."""
    return np.asarray(values, dtype=object)


def _traced(result: Any) -> Any:
    if isinstance(result, tuple | list):
        return type(result)(map(_traced, result))
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(Vars) if result.ndim else result.item()
    return result


def each(operation: Callable[..., Any], *operands: Operand) -> Any:
    """An operation on single values, broadcast over arrays."""
    if all(isinstance(x, _SINGLE) for x in operands):
        return operation(*operands)
    with np.errstate(all="ignore"):
        return _traced(np.frompyfunc(operation, len(operands), 1)(*map(objects, operands)))


def ufunc(own: np.ufunc, method: str, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """`__array_ufunc__`."""
    name = own.__name__
    operation = _operations.UFUNCS.get(name)
    is_plain = method == "__call__" and not named
    if operation and is_plain and all(isinstance(x, _SINGLE) for x in inputs):
        return operation(*inputs)
    if not (operation or name in ("matmul", "vecdot")):
        raise untraceable(f"kernels lack the ufunc {name}; build it from those that they have")
    if "out" in named:
        if not all(isinstance(out, np.ndarray) and out.dtype == object for out in named["out"]):
            raise untraceable(
                "an array of floats cannot hold traced values: write a = a + b and not a += b, or "
                "make the array with mithra.array"
            )
        named = named | {"out": tuple(map(objects, named["out"]))}
    named = {key: value for key, value in named.items() if key != "dtype"}
    if operation:
        own = np.frompyfunc(operation, own.nin, own.nout, identity=own.identity)
    with np.errstate(all="ignore"):
        return _traced(getattr(own, method)(*map(objects, inputs), **named))


def around(a: Operand, decimals: int = 0) -> Any:
    """`np.round`."""
    scale = 10.0 ** abs(decimals)
    if decimals == 0:
        return np.rint(a)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


def _where(condition: Operand, x: Operand = None, y: Operand = None) -> Any:
    if x is None or y is None:
        raise untraceable("np.where needs all three of its arguments in a kernel")
    return each(_operations.where, condition, x, y)


def _select(condlist: Any, choicelist: Any, default: Operand = 0) -> Any:
    for holds, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(holds, choice, default)
    return default


def _interp(x: Operand, xp: Any, fp: Any, left: Operand = None, right: Operand = None) -> Any:
    found = tracer().curve(xp, fp)(x)
    found = found if left is None else _where(np.less(x, xp[0]), left, found)
    return found if right is None else _where(np.greater(x, xp[-1]), right, found)


def _nan_to_num(x: Operand, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    most = float(np.finfo(float).max)
    ends = [most if posinf is None else posinf, -most if neginf is None else neginf]
    return _select([np.isnan(x), x == np.inf, x == -np.inf], [nan, *ends], x)


def _isclose(a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (np.abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)


def _like(value: float) -> Callable[..., Any]:
    return lambda a, dtype=float: _traced(objects(np.full(np.shape(a), value, dtype or float)))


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
}


def function(own: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """`__array_function__`. What is not ours is NumPy's own code, on arrays of traced values."""
    if own.__name__ in _FUNCTIONS:
        return _FUNCTIONS[own.__name__](*arguments, **named)

    def arrays(given: Any) -> Any:
        if isinstance(given, list | tuple):
            return type(given)(map(arrays, given))
        return objects(given).view(Vars) if isinstance(given, Held) else given

    named = {key: arrays(value) for key, value in named.items()}
    return _traced(np.empty(0).__array_function__(own, (np.ndarray,), arrays(arguments), named))
