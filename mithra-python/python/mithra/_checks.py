"""Arguments as the types that the library takes. Its own rules are checked there."""

import numbers
import operator
from typing import Any, TypeAlias

import numpy as np

from mithra._errors import TraceError, described, invalid

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

U32 = 2**32 - 1
U64 = 2**64 - 1


def whole(field: str, value: Any, least: int = 0, most: int = U64) -> int:
    """An integer in a range. A float such as 1e6 will do."""
    if type(value) is int and least <= value <= most:
        return value
    try:
        is_float = isinstance(value, float | np.floating) and value.is_integer()
        found = int(value) if is_float else operator.index(value)
    except TraceError:
        raise
    except TypeError:
        found = None
    if found is None or isinstance(value, bool) or not least <= found <= most:
        top = {U32: "2**32 - 1", U64: "2**64 - 1"}.get(most, most)
        raise invalid(field, value, f"it must be a whole number from {least} to {top}")
    return found


def number(field: str, value: Any) -> float:
    """A real number. Text and flags are not taken for one."""
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, numbers.Real):
        raise invalid(field, value, "it must be a number")
    try:
        return float(value)
    except OverflowError:
        raise described(field, "past 1e308", "it must fit a float") from None


def exact(field: str, values: Any) -> None:
    """Refuses integers that a float would round, as a parameter or a table holds floats."""
    array = np.asarray(values)
    if array.dtype.kind in "iu" and array.size and max(-int(array.min()), int(array.max())) > 2**53:
        rule = "it is held as a float, so it must be within 2**53; a column holds any integer"
        raise invalid(field, values, rule)


def flag(field: str, value: Any) -> bool:
    """True or false. Text such as "no" would otherwise be true."""
    if not isinstance(value, bool | np.bool_):
        raise invalid(field, value, "it must be True or False")
    return bool(value)


def text(field: str, value: Any) -> str:
    """Some text, which UTF-8 can hold."""
    if not isinstance(value, str):
        raise invalid(field, value, "it must be text")
    return value.encode(errors="replace").decode()


def floats(field: str, values: Any, axes: int | None = 1) -> Floats:
    """A copy of an array of real numbers, with so many axes or with any."""
    rule = "it must be an array of real numbers" + (f", with ndim {axes}" if axes else "")
    try:
        array = np.asarray(values)
    except ValueError:
        raise invalid(field, values, rule) from None
    if type(values).__name__ == "MaskedArray" and np.ma.is_masked(values):
        raise described(field, "partly masked", "it must have no missing values")
    if array.dtype.kind not in "biuf" or axes not in (None, array.ndim):
        raise invalid(field, values, rule)
    return np.array(array, dtype=np.float64, order="C")
