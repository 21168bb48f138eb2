"""Points, from whatever holds them."""

from __future__ import annotations

from typing import Any

import numpy as np

from mithra import _columns
from mithra._checks import floats
from mithra._errors import invalid


def points_of(given: Any) -> tuple[Any, list[str] | None]:
    """Contiguous rows in f64 or f32, and the names of any columns."""
    names = None
    if _columns.library(given) or isinstance(given, dict) or type(given).__name__ == "MaskedArray":
        table = _columns.Columns(given)
        all_of = [_columns.numbers(table.field(i), own) for i, own in enumerate(table.columns)]
        given = np.stack(all_of, axis=1)
        if table.names and all(isinstance(name, str) for name in table.names):
            names = table.names
    if not (isinstance(given, np.ndarray) and given.dtype.kind == "f"):
        given = floats("X", given, None)
    if given.ndim != 2 or 0 in given.shape:
        rule = "it must have a row for each point, and a column for each coordinate"
        raise invalid("the shape of X", given.shape, rule)
    return np.require(
        given, np.float32 if given.itemsize == 4 else np.float64, ["C", "A", "E"]
    ), names
