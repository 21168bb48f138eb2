"""Arrays and data frames as columns, with no copy where their layout allows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from mithra._declared import Key
from mithra._errors import described, invalid

Array = np.ndarray[Any, Any]


def library(thing: object) -> str:
    """The package of its first class that is a data frame's, an Arrow table's or a column's."""
    packages = (own.__module__.split(".")[0] for own in type(thing).__mro__)
    return next((own for own in packages if own in ("pandas", "polars", "pyarrow")), "")


def split(source: Any) -> tuple[list[Any] | None, list[Any]]:
    """The names of a table's columns, if it has any, and those columns."""
    own = library(source)
    if own == "pandas" and getattr(source, "ndim", 1) == 2:
        return list(source.columns), [source.iloc[:, i] for i in range(source.shape[1])]
    if own == "polars" and hasattr(source, "get_columns"):
        return source.columns, source.get_columns()
    if own == "pyarrow" and hasattr(source, "column_names"):
        return source.column_names, source.columns
    if isinstance(source, Mapping):
        return list(source), list(source.values())
    if isinstance(source, np.ndarray) and source.dtype.names:
        return list(source.dtype.names), [source[name] for name in source.dtype.names]
    if isinstance(source, np.ndarray) and source.ndim == 2:
        matrix = np.asarray(source) if isinstance(source, np.matrix) else source
        return None, list(matrix.T)
    if isinstance(source, list | tuple) and source and all(map(_is_array, source)):
        return None, list(source)
    if isinstance(source, list | tuple) or _is_array(source):
        return None, [source]
    if own == "polars" and hasattr(source, "collect"):
        raise described("the source", "a LazyFrame", "give what its collect() does")
    if hasattr(source, "__arrow_c_stream__"):
        import pyarrow

        return split(pyarrow.table(source))
    rule = "it must be a range, an array, a dict of arrays, a data frame or an Arrow table"
    raise invalid("the source", source, rule)


def _is_array(thing: object) -> bool:
    return (
        hasattr(thing, "__array__") and hasattr(thing, "__len__") and getattr(thing, "ndim", 1) > 0
    )


def _nulls(column: Any, own: str) -> Array | None:
    """Which entries are missing, if any are. A column that has none costs no memory."""
    if own == "pandas":
        kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "O"
        # The least of some floats is NaN if any is.
        if kind in "biu" or kind == "f" and not np.isnan(column.to_numpy().min(initial=0.0)):
            return None
        missing = np.asarray(column.isna())
    elif own == "polars" and column.null_count() or own == "pyarrow" and column.null_count:
        missing = np.asarray(column.is_null())
    elif type(column).__name__ == "MaskedArray":
        missing = np.ma.getmaskarray(column)
    else:
        return None
    return missing if missing.any() else None


def numbers(field: str, column: Any) -> Array:
    """A column as an array of booleans, integers or floats, in whatever layout it has."""
    own = library(column)
    if own == "pyarrow" and hasattr(column.type, "value_type") and hasattr(column.type, "ordered"):
        # A dictionary may have its nulls among its values.
        column = column.cast(column.type.value_type)
    if (missing := _nulls(column, own)) is not None:
        value = f"missing in {missing.sum()} of its rows, the first being row {missing.argmax()}"
        raise described(field, value, "it must have no nulls: drop those rows, or fill them")
    if own == "pyarrow":
        column = column.chunk(0) if getattr(column, "num_chunks", 0) == 1 else column
        column = column.to_numpy(zero_copy_only=False)
    try:
        array = np.asarray(column)
    except ValueError:
        array = np.empty((0, 0))
    if array.ndim != 1:
        rule = "it must have one: give rows as a NumPy array, or columns as a dict"
        raise described(field, "not an array of one axis", rule)
    if array.dtype.kind not in "biuf":
        rule = (
            "it must be of floats, integers or booleans, with no None. Number its labels, as "
            "np.unique(column, return_inverse=True) does, or count its times from some start"
        )
        raise described(field, f"of type {getattr(column, 'dtype', array.dtype)}", rule)
    return array


def _for_kernels(field: str, array: Array) -> Array:
    """The same numbers, contiguous and in one of the four types that kernels read."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "u" and size == 8:
        if (most := array.max(initial=0)) >= 2**63:
            rule = "it must be below 2**63; convert the column to floats, or view it as int64"
            raise invalid(f"an entry of {field}", int(most), rule)
        array = array.view(array.dtype.str.replace("u", "i"))
    if kind == "f":
        return np.require(array, np.float32 if size <= 4 else np.float64, ["C", "A"])
    return np.require(
        array, np.int32 if size < 4 or (kind, size) == ("i", 4) else np.int64, ["C", "A"]
    )


class Columns:
    """Columns of one length. Each is looked at only if a kernel reads it."""

    def __init__(self, source: Any) -> None:
        self.names, self.columns = split(source)
        for place, column in enumerate(self.columns):
            if not (isinstance(column, list | tuple | range) or _is_array(column)):
                raise invalid(self.field(place), column, "it must be an array")
            if len(column) != len(self.columns[0]):
                rule = f"it must be {len(self.columns[0])}, that of {self.field(0)}"
                raise invalid(f"the length of {self.field(place)}", len(column), rule)
        if not self.columns:
            raise described("the source", "without columns", "it must have one")

    def __len__(self) -> int:
        return len(self.columns[0])

    def field(self, place: int) -> str:
        """What messages call a column."""
        return f"column {self.names[place]!r}" if self.names else f"column {place}"

    def place(self, key: Key) -> int:
        """A column is found by its name if the source has names, and otherwise by its position."""
        name, position = key
        if name is not None and self.names is not None:
            if self.names.count(name) != 1:
                rule = f"the source must have it once, and has {self.names[:20]}"
                raise invalid("the column", name, rule)
            return self.names.index(name)
        if position is None or position >= len(self.columns):
            rule = f"the source has {len(self.columns)} columns, with no names"
            rule = rule if self.names is None else f"it must be below {len(self.columns)}"
            raise invalid("the column", position if name is None else name, rule)
        return position


class Reader:
    """Some columns, for one run. Whatever changes in them afterwards is seen by the next."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._read: dict[int, Array] = {}

    def _numbers(self, place: int) -> Array:
        if place not in self._read:
            self._read[place] = numbers(self._columns.field(place), self._columns.columns[place])
        return self._read[place]

    def kind(self, key: Key) -> str:
        """The type that a kernel reads a column as."""
        kind = self._numbers(self._columns.place(key)).dtype.kind
        return {"f": "number", "b": "condition"}.get(kind, "integer")

    def check_all_named(self, keys: Collection[Key]) -> None:
        """An argument is one column, and is easily taken for a whole row."""
        columns, places = self._columns, {position for _, position in keys}
        if columns.names is None and any(name for name, _ in keys):
            rule = f"it must be {len(columns.columns)}, one for each of the columns without names"
            if len(places) < len(columns.columns):
                raise invalid("the number of the kernel's columns", len(places), rule)

    def array(self, key: Key) -> Array:
        """A column, as the library borrows it."""
        place = self._columns.place(key)
        return _for_kernels(self._columns.field(place), self._numbers(place))
