"""The shapes in which values are carried and returned: tuples, lists, dicts and arrays of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mithra import _numpy, _operations
from mithra._errors import untraceable
from mithra._tables import Array, Table
from mithra._values import Value, Vars


def _traced_array(values: list[Any], shape: tuple[int, ...]) -> Any:
    return _numpy.objects(values).reshape(shape).view(Vars)


class Layout(NamedTuple):
    """A shape, apart from the values in it."""

    #: `value`, `none`, `array`, `dict`, or the class of a sequence.
    form: Any
    #: The number of values in it.
    size: int
    parts: tuple[Layout, ...] = ()
    #: A dict's keys, or an array's shape.
    keys: tuple[Any, ...] = ()

    @staticmethod
    def of(tree: Any) -> Layout:
        """That of some values."""
        if tree is None:
            return Layout("none", 0)
        if isinstance(tree, tuple | list | dict):
            is_dict = isinstance(tree, dict)
            parts = tuple(map(Layout.of, tree.values() if isinstance(tree, dict) else tree))
            size = sum(part.size for part in parts)
            return Layout("dict" if is_dict else type(tree), size, parts, tuple(tree) * is_dict)
        if isinstance(tree, np.ndarray | Table | Array) and tree.shape:
            return Layout("array", math.prod(tree.shape), keys=tree.shape)
        if isinstance(tree, Value | int | float | np.generic | np.ndarray):
            return VALUE
        raise untraceable(
            f"a kernel cannot carry or return a {type(tree).__name__}; it takes numbers, and "
            "tuples, lists, dicts and arrays of them"
        )

    def values(self, tree: Any) -> Iterator[Any] | None:
        """Those of a tree, if it has this shape. A list will do for a tuple."""
        if self.form == "dict" and isinstance(tree, dict) and set(tree) == set(self.keys):
            tree = [tree[key] for key in self.keys]
        elif isinstance(self.form, str):
            if self.form == "dict" or Layout.of(tree) != self:
                return None
            return map(_operations.as_value, _numpy.objects(tree).flat if self.size else ())
        if not isinstance(tree, tuple | list) or len(tree) != len(self.parts):
            return None
        found = [part.values(own) for part, own in zip(self.parts, tree, strict=True)]
        return None if None in found else (value for own in found for value in own or ())

    def build(
        self,
        values: Iterable[Any],
        array: Callable[[list[Any], tuple[int, ...]], Any] = _traced_array,
    ) -> Any:
        """This shape, filled from `values`."""
        rest = iter(values)
        if self.form in ("value", "none"):
            return next(rest) if self.size else None
        if self.form == "array":
            return array([next(rest) for _ in range(self.size)], self.keys)
        parts = [part.build(rest, array) for part in self.parts]
        if self.form == "dict":
            return dict(zip(self.keys, parts, strict=True))
        return self.form(*parts) if hasattr(self.form, "_fields") else self.form(parts)

    def portable(self) -> Layout:
        """The same with none of the user's classes, so that it pickles. A named tuple is a dict."""
        parts = tuple(part.portable() for part in self.parts)
        if hasattr(self.form, "_fields"):
            return Layout("dict", self.size, parts, self.form._fields)
        return self._replace(parts=parts, form=self.form if isinstance(self.form, str) else tuple)

    def __str__(self) -> str:
        if self.form == "array":
            return f"an array of shape {self.keys}"
        if self.form == "dict":
            return "{" + ", ".join(map("{!r}: {}".format, self.keys, self.parts)) + "}"
        words = {"value": "a value", "none": "None"}
        return words.get(self.form) or f"({', '.join(map(str, self.parts))})"


VALUE = Layout("value", 1)


class State:
    """What a loop or a walk carries. Each step must give it back in its shape and its types."""

    def __init__(self, initial: Any) -> None:
        self.layout = Layout.of(initial)
        self.initial = list(self.layout.values(initial) or ())

    def build(self, values: Iterable[Any]) -> Any:
        """The user's form of some values."""
        return self.layout.build(values)

    def next(self, tree: Any) -> list[Any]:
        """The values that a step has returned."""
        found = self.layout.values(tree)
        if found is None:
            raise untraceable(
                f"the state starts as {self.layout}, and comes back as {Layout.of(tree)}; it must "
                "keep its shape"
            )
        values = list(found)
        for place, (start, value) in enumerate(zip(self.initial, values, strict=True)):
            if (now := _operations.kind(value)) > (then := _operations.kind(start)):
                kinds = ("a condition", "an integer", "a number")
                raise untraceable(
                    f"value {place} of the state starts as {kinds[then]}, and comes back as "
                    f"{kinds[now]}; start it as that, like {('False', '0', '0.0')[now]}"
                )
        return values


def pair(returned: Any, what: str) -> tuple[Any, Any]:
    """The two things that a body must return."""
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise untraceable(f"the body must return two things: {what}")
    return returned[0], returned[1]
