"""The library's aggregators, by name. A tuple, list or dict of them runs in one pass."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mithra._aggregated import (
    Binned,
    Bins,
    Covariances,
    Groups,
    Ranked,
    Summary,
    Sums,
    WeightedBins,
)
from mithra._checks import flag, floats, number, whole
from mithra._errors import described, invalid
from mithra._operations import CONDITION, INTEGER, NUMBER
from mithra._plans import Aggregator, Outputs, Plan, Spec, after_first, of_vector, plan, together
from mithra._results import stack


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


class _OfNumbers(Aggregator):
    """One that takes single values. It takes several outputs apart, and keeps their shape."""

    _NAME: ClassVar[str]
    _IS_RAGGED: ClassVar[bool] = False

    def _settings(self) -> tuple[Any, ...]:
        return ()

    def _read(self, raw: Any, kind: int) -> Any:
        return raw

    def _stack(self, results: list[Any], shape: tuple[int, ...]) -> Any:
        return stack(results, shape)

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        layout, first, kinds = outputs
        if layout.form != "value":
            plans = [self._plan(own, depth) for own in outputs.singles()]
            return together(plans, lambda results: layout.build(results, self._stack))
        spec = Spec(self._NAME, (first, 1, kinds[0] == INTEGER), self._settings())
        read = lambda raw: self._read(raw, kinds[0])
        return Plan(spec, read, True, self._IS_RAGGED, int(self._NAME == "collect"))


@dataclass(frozen=True)
class Count(Aggregator):
    """The number of items."""

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        return Plan(Spec("count", (0, 0, False)), int)


@dataclass(frozen=True)
class Sum(_OfNumbers):
    """The sum: of numbers pairwise in f64, and of integers or conditions exactly."""

    _NAME = "sum"

    def _read(self, raw: Any, kind: int) -> Any:
        return int(raw) if kind == CONDITION else raw


@dataclass(frozen=True)
class Mean(_OfNumbers):
    """The mean, or NaN for no values. NaN and infinities propagate."""

    _NAME = "mean"

    def _read(self, raw: Any, kind: int) -> Any:
        return _or_nan(raw)


@dataclass(frozen=True)
class Moments(_OfNumbers):
    """The count, the mean and the variance, as a `Summary`. NaN or an infinity is an error."""

    _NAME = "moments"

    def _read(self, raw: Any, kind: int) -> Any:
        return Summary(*(raw if raw[0] > 1 else map(_or_nan, raw)))


@dataclass(frozen=True)
class Min(_OfNumbers):
    """The least value, as a `Ranked`, or None. The first of equals wins, and NaN beats all."""

    _NAME = "min"

    def _read(self, raw: Any, kind: int) -> Any:
        return (
            raw and Ranked(bool(raw[0][0]) if kind == CONDITION else raw[0][0], raw[0][1]) or None
        )


@dataclass(frozen=True)
class Max(Min):
    """The greatest value, as for `Min`."""

    _NAME = "max"


@dataclass(frozen=True)
class TopK(_OfNumbers):
    """The `k` greatest values, greatest first, as a `Ranked` of arrays."""

    _NAME, _IS_RAGGED = "top_k", True
    k: int

    def _settings(self) -> tuple[Any, ...]:
        return (whole("k", self.k, 0, 2**32),)

    def _read(self, raw: Any, kind: int) -> Any:
        values = np.array([value for value, _ in raw], (bool, np.int64, float)[kind])
        return Ranked(values, np.array([position for _, position in raw], np.int64))


@dataclass(frozen=True)
class Collect(_OfNumbers):
    """Every value, as an array whose first axis is the items, in order."""

    _NAME, _IS_RAGGED = "collect", True

    def _read(self, raw: Any, kind: int) -> Any:
        return raw != 0 if kind == CONDITION else raw

    def _stack(self, results: list[Any], shape: tuple[int, ...]) -> Any:
        return np.moveaxis(stack(results, shape), -1, 0)


@dataclass(frozen=True)
class Quantiles(_OfNumbers):
    """The least value with each of these `shares` of the values at or below it.

    It is exact for up to 4,096 different values, and otherwise within 0.05% of the value and 0.1%
    of their range. NaN or an infinity is an error.
    """

    _NAME = "quantiles"
    shares: Any = (0.0, 0.25, 0.5, 0.75, 1.0)

    def _settings(self) -> tuple[Any, ...]:
        shares = floats("shares", self.shares, None).ravel()
        if not ((shares >= 0) & (shares <= 1)).all():
            raise invalid("shares", self.shares, "each must be from 0 to 1")
        return (shares,)

    def _read(self, raw: Any, kind: int) -> Any:
        return np.array(raw, float).reshape(np.shape(self.shares))[()]


@dataclass(frozen=True)
class Histogram(_OfNumbers):
    """Counts in so many `bins` over a `range`, or between the edges that `bins` lists, as `Bins`.

    If it is `weighted`, the kernel gives a value and its weight, and the result is `WeightedBins`.
    """

    _NAME = "histogram"
    bins: int | Iterable[float]
    range: tuple[float, float] | None = None
    weighted: bool = False

    def _settings(self) -> tuple[Any, ...]:
        if np.ndim(self.bins):  # type: ignore[arg-type]
            return None, floats("bins", self.bins)
        if self.range is None or np.shape(self.range) != (2,):
            raise invalid("range", self.range, "it must be the two ends of the bins")
        return whole("bins", self.bins), *floats("range", self.range)

    def _read(self, raw: Any, kind: int) -> Any:
        return Bins(*raw)

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        if not flag("weighted", self.weighted):
            return super()._plan(outputs, depth)
        whole("the number of outputs for a weighted histogram", outputs.layout.size, 2, 2)
        spec = Spec("weighted", (outputs.first, 2, False), self._settings())
        return Plan(spec, lambda raw: WeightedBins(*raw))


@dataclass(frozen=True)
class Covariance(Aggregator):
    """The means and the covariances of the outputs, as `Covariances`."""

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        size = outputs.layout.size

        def read(raw: Any) -> Covariances:
            shapes = (size,), (size, size), (size, size)
            parts = zip(raw[1:], shapes, strict=True)
            arrays = (np.resize(np.array(own or [None], float), shape) for own, shape in parts)
            return Covariances(raw[0], *arrays)

        return Plan(of_vector("covariance", outputs), read)


@dataclass(frozen=True)
class ExactSums(Aggregator):
    """Sums in `groups` numbered from 0, added as wide integers in SIMD and on GPUs, as `Sums`.

    The first output is the group. None of the others may be over `largest` in magnitude, and each
    is kept to within `largest * 2**-62`, so keep that tight. `ByKey(Sum())` needs no bound.
    """

    groups: int
    largest: float

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        settings = whole("groups", self.groups), number("largest", self.largest)
        rest = after_first(outputs).layout
        shape = (settings[0], *(() if rest.form == "value" else (rest.size,)))
        read = lambda raw: Sums(raw[0], raw[1].reshape(shape), raw[2].reshape(shape))
        return Plan(of_vector("exact_sums", outputs, *settings), read)


@dataclass(frozen=True)
class Tallies(Aggregator):
    """What the kernel has added to each of its tallies, as a dict of `Binned`."""

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        def read(raw: Any) -> dict[str, Binned]:
            return {name: Binned(*np.reshape(lists, (3, *shape))) for name, shape, lists in raw}

        return Plan(Spec("tallies", (0, 0, False)), read)


@dataclass(frozen=True)
class At(Aggregator):
    """An aggregator on one of the outputs, by its place in a tuple or an array, or its key."""

    key: Any
    aggregator: Any

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        parts, layout = outputs.parts(), outputs.layout
        if layout.form == "dict" and self.key in layout.keys:
            return plan(self.aggregator, parts[layout.keys.index(self.key)], depth)
        if not isinstance(self.key, int) or not -len(parts) <= self.key < len(parts):
            raise invalid(
                "the key of At", self.key, f"it must name a part of the outputs, {layout}"
            )
        return plan(self.aggregator, parts[self.key], depth)


@dataclass(frozen=True)
class ByKey(Aggregator):
    """An aggregator for each key, as `Groups`. The key is the first output, and is an integer."""

    aggregator: Any

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        if outputs.kinds[:1] in ((), (NUMBER,)):
            rule = "it must be an integer or a condition, such as x.astype(int)"
            raise described("the first output, which is the key,", "a number", rule)
        inner = plan(self.aggregator, after_first(outputs), depth)

        def read(raw: Any) -> Groups:
            results = [inner.read(own) for own in raw[1]]
            values = results if inner.is_ragged or not results else stack(results, (len(results),))
            return Groups(raw[0] != 0 if outputs.kinds[0] == CONDITION else raw[0], values)

        spec = Spec("by_key", (outputs.first, 1, outputs.kinds[0] == INTEGER), (inner.spec,))
        return inner._replace(spec=spec, read=read, is_ragged=True)
