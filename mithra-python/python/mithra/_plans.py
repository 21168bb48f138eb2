"""An aggregator on some of a kernel's outputs: what the library runs, and how that is read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from mithra import _native
from mithra._checks import whole
from mithra._errors import invalid
from mithra._layout import VALUE, Layout


class Outputs(NamedTuple):
    """Some of a kernel's outputs, which follow each other."""

    layout: Layout
    first: int
    kinds: tuple[int, ...]

    def parts(self) -> list[Outputs]:
        """The entries of a tuple or a dict, or the rows of an array."""
        layout, start, found = self.layout, 0, []
        parts = layout.parts
        if layout.form == "array":
            rows, *shape = layout.keys
            row = Layout("array", layout.size // rows, keys=tuple(shape)) if shape else VALUE
            parts = (row,) * rows
        for part in parts:
            found.append(Outputs(part, self.first + start, self.kinds[start : start + part.size]))
            start += part.size
        return found

    def singles(self) -> list[Outputs]:
        """Each output alone."""
        return [Outputs(VALUE, self.first + i, (kind,)) for i, kind in enumerate(self.kinds)]


class Spec(NamedTuple):
    """An aggregator as it is sent to a worker."""

    name: str
    outputs: tuple[int, int, bool]
    settings: tuple[Any, ...] = ()

    def native(self) -> _native.Aggregator:
        """The library's own."""
        settings = self.settings
        if self.name in ("all", "by_key"):
            parts = [part.native() for part in settings]
            settings = (parts,) if self.name == "all" else tuple(parts)
        return _native.Aggregator(self.name, self.outputs, settings)


class Plan(NamedTuple):
    """An aggregator on some outputs, and how to read what it gives."""

    spec: Spec
    read: Callable[[Any], Any]
    is_associative: bool = True
    #: Whether the length of its result depends on the values.
    is_ragged: bool = False
    #: The values that it keeps of each item.
    kept: int = 0


def together(plans: list[Plan], build: Callable[[list[Any]], Any]) -> Plan:
    """Several in one pass, whose results are built into one."""
    return Plan(
        Spec("all", (0, 0, False), tuple(own.spec for own in plans)),
        lambda raw: build([own.read(part) for own, part in zip(plans, raw, strict=True)]),
        all(own.is_associative for own in plans),
        any(own.is_ragged for own in plans),
        sum(own.kept for own in plans),
    )


def plan(aggregator: Any, outputs: Outputs, depth: int = 0) -> Plan:
    """That of an aggregator, or of a tuple, list or dict of them."""
    whole("the depth of the aggregators", depth, 0, 32)
    if isinstance(aggregator, Aggregator):
        return aggregator._plan(outputs, depth + 1)
    if isinstance(aggregator, dict):
        plans = [plan(own, outputs, depth + 1) for own in aggregator.values()]
        return together(plans, lambda results: dict(zip(aggregator, results, strict=True)))
    if isinstance(aggregator, tuple | list):
        plans = [plan(own, outputs, depth + 1) for own in aggregator]
        return together(plans, tuple if isinstance(aggregator, tuple) else list)
    rule = "it must be one such as mithra.Moments(), or a tuple, list or dict of them"
    raise invalid("the aggregator", aggregator, rule)


class Aggregator:
    """The base of mithra's aggregators."""

    __slots__ = ()

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        raise NotImplementedError


def of_vector(name: str, outputs: Outputs, *settings: Any) -> Spec:
    """That of an aggregator which takes all the outputs together."""
    whole("the number of the aggregator's outputs", outputs.layout.size, 1, 2**12)
    return Spec(name, (outputs.first, outputs.layout.size, False), settings)


def after_first(outputs: Outputs) -> Outputs:
    """All but the first. If that leaves one part, it is that."""
    layout, (_, *parts) = outputs.layout, outputs.parts() or [outputs]
    if len(parts) == 1 and outputs.first + 1 == parts[0].first:
        return parts[0]
    if layout.form == "dict" and layout.parts[0].size == 1:
        rest = Layout("dict", layout.size - 1, layout.parts[1:], layout.keys[1:])
    elif layout.form is tuple and layout.parts[0].size == 1:
        rest = Layout(tuple, layout.size - 1, layout.parts[1:])
    else:
        rest = Layout("array", layout.size - 1, keys=(layout.size - 1,))
    return Outputs(rest if rest.size else Layout(tuple, 0), outputs.first + 1, outputs.kinds[1:])
