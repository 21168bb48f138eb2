"""What one trace of a function has asked for, and so which other calls it can serve."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from mithra import _checks
from mithra._checks import Floats
from mithra._errors import described

#: A column's name and its position. Either may be unknown.
Key = tuple[str | None, int | None]


class Schema(Protocol):
    """The types of a source's columns."""

    def kind(self, key: Key) -> str:
        """`number`, `integer` or `condition`."""


def same(a: Any, b: Any) -> bool:
    """Whether two values of a parameter give one trace."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a is b or np.array_equal(a, b)
    return a is b or type(a) is type(b) and (a == b) is True


class Declared:
    """Parameters by name, each with its default, and columns in the order of the kernel's."""

    def __init__(self, given: dict[str, Any], schema: Schema | None) -> None:
        self.given, self.schema = given, schema
        self.numbers: dict[str, Any] = {}
        #: With the values that were traced.
        self.tables: dict[str, tuple[Floats, Floats]] = {}
        #: The numbers that are read as integers.
        self.whole: set[str] = set()
        #: The arguments that are no parameters.
        self.plain: dict[str, Any] = {}
        #: The arguments that are parameters only because they were given a number or an array.
        self.optional: set[str] = set()
        #: The values that the trace holds good for alone.
        self.fixed: dict[str, Any] = {}
        self.columns: dict[Key, str] = {}

    def number(self, name: str, default: Any) -> Any:
        """Declares a number, and gives its value."""
        if not same(self.numbers.setdefault(name, default), default) or name in self.tables:
            raise described(name, "declared with two values", "each name must have one")
        return self.given.get(name, default)

    def table(self, name: str, default: Floats) -> Floats:
        """Declares an array, and gives its values."""
        now = _checks.floats(name, self.given[name], None) if name in self.given else default
        if not same(self.tables.setdefault(name, (default, now))[0], default) or not now.ndim:
            value = "declared with two values" if now.ndim else "one number"
            raise described(name, value, "it must be one array")
        return now

    def fix(self, name: str, value: Any) -> Any:
        """Notes that the trace has looked at a parameter's value."""
        self.fixed[name] = value
        return value.copy() if isinstance(value, np.ndarray) else value

    def column(self, name: str | None, position: int | None) -> tuple[int, str]:
        """Declares a column, and gives its number in the kernel and its type."""
        key = name, position
        if self.schema is None:
            rule = "there are none here. Give it a value, or run a Job over a table"
            raise described(repr(position if name is None else name), "read as a column", rule)
        kind = self.columns.setdefault(key, self.schema.kind(key))
        return list(self.columns).index(key), kind

    def default(self, name: str) -> Any:
        """That of any argument or parameter."""
        return self.tables[name][0] if name in self.tables else (self.numbers | self.plain)[name]

    def serves(self, given: dict[str, Any], schema: Schema | None) -> bool:
        """Whether the trace is right for these values and columns."""
        for name in self.optional:
            kinds = (int, float) if name in self.numbers else (np.ndarray,)
            if name not in self.plain and type(given.get(name)) not in kinds:
                return False
        for name, value in self.fixed.items():
            if not same(given[name] if name in given else self.default(name), value):
                return False
        for name, (default, traced) in self.tables.items():
            if np.shape(given.get(name, default)) != traced.shape:
                return False
        for key, kind in self.columns.items():
            if schema is None or key[0] in given or schema.kind(key) != kind:
                return False
        return True
