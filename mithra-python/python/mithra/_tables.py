"""What a kernel reads and writes by an index: tables, arrays, tallies, curves and bridges."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mithra import _functions, _native, _numpy
from mithra._checks import Floats
from mithra._errors import untraceable
from mithra._operations import as_number
from mithra._values import Held, Operand, Value, Vars, call


class _Indexed(Held, np.lib.mixins.NDArrayOperatorsMixin):
    """Entries with a shape. Used whole, as in `2 * table`, they are an array of traced values."""

    def __init__(self, handle: _native.Handle, shape: tuple[int, ...], name: str) -> None:
        super().__init__(handle)
        self.shape, self.ndim, self.size = shape, len(shape), math.prod(shape)
        self._name, self._is_clamped = name, False
        # For a part of an array: any traced offset, and the place of each entry from there.
        self._view: tuple[Any, Any] | None = None

    def clamped(self) -> Self:
        """The same entries, where an index past either end names that end."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _is_clamped=True)
        twin._handle = call("thing", "clamped", self)
        return twin

    def _places(self, index: Any) -> Any:
        """The place of each entry that an index names."""
        offset, places = self._named(index)
        return places if offset is None else offset + places

    def _named(self, index: Any) -> tuple[Any, Any]:
        """The same as any traced offset, and the places from there."""
        parts = list(index) if isinstance(index, tuple) else [index]
        if self.ndim == 1 and len(parts) == 1 and isinstance(parts[0], Value | Vars):
            if self._view is None:
                return None, parts[0]
            if isinstance(parts[0], Vars):
                return None, _numpy.each(self._places, parts[0])
        offset, grid = self._view or (None, None)
        for axis, part in enumerate(parts):
            if isinstance(part, Value):
                if axis >= self.ndim or any(own is None or own is ... for own in parts[:axis]):
                    raise untraceable(f"a traced index must be on one of the {self.ndim} axes")
                stride = math.prod(self.shape[axis + 1 :])
                stride = stride if grid is None else grid.strides[axis] // grid.itemsize
                term = self._checked(part, axis) * float(stride)
                offset, parts[axis] = term if offset is None else offset + term, 0
            elif self._is_clamped and isinstance(part, int) and axis < self.ndim:
                parts[axis] = min(max(part, 0), self.shape[axis] - 1)
        if grid is not None:
            places = grid[tuple(parts)]
        elif len(parts) == self.ndim and all(isinstance(part, int) for part in parts):
            # This is the usual case, and it must not cost as much as the table is long.
            wrapped = [range(length)[part] for part, length in zip(parts, self.shape, strict=True)]
            places = np.ravel_multi_index(wrapped, self.shape)
        else:
            places = np.arange(self.size).reshape(self.shape)[tuple(parts)]
        return offset, places

    def _checked(self, part: Value, axis: int) -> Any:
        index, length = part.astype(float), self.shape[axis]
        if self._is_clamped:
            return np.floor(np.clip(index, 0.0, length - 1.0))
        field = f"the index along axis {axis} of {self._name}"
        rule = f"it must be at least 0 and below {length}, or go through `clamped()`"
        holds = (index >= 0.0) & (index < float(length))
        return np.floor(_numpy.tracer().require(holds, index, field, rule))

    def __getitem__(self, index: Any) -> Any:
        return self._load(index)

    def _load(self, index: Any) -> Any:
        get = lambda place: call("thing", "get", self, as_number(place))
        return _numpy.each(get, self._places(index))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return _numpy.objects(self._load(...))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _numpy.ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> Any:
        return _functions.function(function, args, named)

    def __bool__(self) -> bool:
        return bool(self[(0,) * self.ndim])

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or not hasattr(Vars, name):
                raise AttributeError(f"a traced {type(self).__name__} has no attribute {name!r}")
            loaded = self._load(...)
            # What was written to this copy would be lost.
            loaded.flags.writeable = False
            return getattr(loaded, name)

    def __repr__(self) -> str:
        return f"<traced {self._name} of shape {self.shape}>"


class Table(_Indexed):
    """An array of parameters. A traced index is rounded down, and one outside it fails the item."""

    def __init__(
        self, handle: _native.Handle, name: str, values: Floats, fix: Callable[[], Floats]
    ) -> None:
        super().__init__(handle, values.shape, f"table {name!r}")
        self._key, self._values, self._fix = name, values, fix


class Array(_Indexed):
    """Numbers that each item has to itself. A traced index can write them, in loops too.

    A row or a slice of it is a view, as NumPy's is.
    """

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        singles = sum(isinstance(part, Value | int | np.integer) for part in parts)
        spans = sum(isinstance(part, slice | EllipsisType | None) for part in parts)
        if singles + spans < len(parts) or singles >= self.ndim:
            return self._load(index)
        offset, places = self._named(index)
        if not places.size:
            return self._load(index)
        part = Array(self._handle, places.shape, self._name)
        part._view, part._is_clamped = (offset, places), self._is_clamped
        return part

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if not any(isinstance(out, Array) for out in kwargs.get("out", ())[:1]):
            return _numpy.ufunc(ufunc, method, inputs, kwargs)
        out = kwargs.pop("out")[0]
        out[...] = _numpy.ufunc(ufunc, method, inputs, kwargs)
        return out

    def __setitem__(self, index: Any, value: Operand) -> None:
        put = lambda place, x: call("thing", "set", self, as_number(place), as_number(x))
        _numpy.each(put, self._places(index), value)


class Tally(Held):
    """A grid of exact sums over all items."""

    def __init__(self, handle: _native.Handle, shape: tuple[int, ...]) -> None:
        super().__init__(handle)
        self.shape = shape

    def add(self, bin: Operand, weight: Operand = 1.0) -> None:
        """Adds to a bin, which is a tuple for several axes. Each of its numbers is rounded down."""
        axes = list(bin) if isinstance(bin, tuple | list) else [bin]
        if len(axes) != len(self.shape):
            raise untraceable(f"the bin has {len(axes)} numbers, for a tally of shape {self.shape}")
        add = lambda w, *at: call("thing", "add", self, list(map(as_number, at)), as_number(w))
        _numpy.each(add, weight, *axes)

    def clamped(self) -> Tally:
        """The same tally, in which a bin past either end of an axis is that end."""
        return Tally(call("thing", "clamped", self), self.shape)

    def cropped(self) -> Tally:
        """The same tally, which leaves out what falls outside the grid."""
        return Tally(call("thing", "cropped", self), self.shape)


class Curve(Held):
    """A function that is linear between its knots, and flat outside them."""

    def __call__(self, x: Operand) -> Any:
        """Its value at `x`."""
        return _numpy.each(lambda x: call("thing", "at", self, as_number(x)), x)


class Surface(Held):
    """The same in two dimensions."""

    def __call__(self, row: Operand, column: Operand) -> Any:
        """Its value at these coordinates."""
        at = lambda y, x: call("thing", "at", self, as_number(y), as_number(x))
        return _numpy.each(at, row, column)


class Bridge(Held):
    """The steps of Brownian motions, drawn coarsest first, as quasi-random points need."""

    def normals(self, step: Operand) -> Vars:
        """Each motion's step with this number, from 0, as a standard normal."""
        return _numpy.objects(call("thing", "normals", self, as_number(step))).view(Vars)
