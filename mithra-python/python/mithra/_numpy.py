"""NumPy's ufuncs on traced values, with broadcasting and reductions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mithra import _operations
from mithra._errors import untraceable
from mithra._values import TRACER, Operand, Value, Vars, call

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


def numbers(values: Any) -> list[Any]:
    """All the entries of an array, as the operands of a number's operation."""
    return list(map(_operations.as_number, objects(values).flat))


def traced(result: Any) -> Any:
    """What NumPy has made of objects, as one value or as `Vars`."""
    if isinstance(result, tuple | list):
        return type(result)(map(traced, result))
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(Vars) if result.ndim else result.item()
    return result


def each(operation: Callable[..., Any], *operands: Operand) -> Any:
    """An operation on single values, broadcast over arrays."""
    if all(isinstance(x, _SINGLE) for x in operands):
        return operation(*operands)
    with np.errstate(all="ignore"):
        return traced(np.frompyfunc(operation, len(operands), 1)(*map(objects, operands)))


def ufunc(own: np.ufunc, method: str, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """`__array_ufunc__`."""
    name = own.__name__
    operation = _operations.UFUNCS.get(name)
    operation = _operations.add if (name, method) == ("add", "__call__") else operation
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
        return traced(getattr(own, method)(*map(objects, inputs), **named))
