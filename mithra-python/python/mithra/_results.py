"""Results with error bars, and what all results share."""

import math
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypeAlias

import numpy as np

#: A float, or an array of them where the result has a shape.
Numbers: TypeAlias = Any


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return isinstance(b, dict) and a.keys() == b.keys() and all(_equal(a[k], b[k]) for k in a)
    if isinstance(a, list | tuple):
        return isinstance(b, list | tuple) and len(a) == len(b) and all(map(_equal, a, b))
    if isinstance(a, float | np.ndarray):
        return np.array_equal(a, b, equal_nan=True)
    return bool(a == b)


class Result:
    """Results are equal if all their numbers are, wherever and however fast they were found."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        assert is_dataclass(self)
        names = [own.name for own in fields(self) if own.compare]
        return type(self) is type(other) and all(
            _equal(getattr(self, name), getattr(other, name)) for name in names
        )


def stack(results: list[Any], shape: tuple[int, ...]) -> Any:
    """Results of one kind as one, which has arrays of this shape in place of their numbers."""
    first = results[0]
    if is_dataclass(first) and not isinstance(first, type):
        parts = ([getattr(own, part.name) for own in results] for part in fields(first))
        return type(first)(*(stack(part, shape) for part in parts))
    if isinstance(first, dict):
        return {key: stack([own[key] for own in results], shape) for key in first}
    if isinstance(first, tuple | list):
        return type(first)(stack(list(part), shape) for part in zip(*results, strict=True))
    return np.array(results).reshape(shape + np.shape(first))


def _rounded(mean: float, half: float) -> str:
    """To the digits that mean something."""
    if not 1e-12 * abs(mean) < half < math.inf:
        return f"{mean:.12g}"
    place = math.floor(math.log10(half)) - 1
    if -9 <= place <= 6:
        return f"{mean:.{max(0, -place)}f} ± {half:.{max(0, -place)}f}"
    return f"{mean:.{max(1, math.floor(math.log10(abs(mean) or half)) - place)}e} ± {half:.1e}"


@dataclass(eq=False, slots=True, repr=False)
class Statistic(Result):
    """An estimated mean, or an array of them. It prints with half its 95% interval."""

    mean: Numbers
    #: Its standard error, or NaN if the run has none.
    stderr: Numbers
    #: Half its 95% interval: Student's t times the standard error, and more for skewed samples.
    half_width: Numbers

    @property
    def interval(self) -> tuple[Numbers, Numbers]:
        """The 95% interval."""
        return self.mean - self.half_width, self.mean + self.half_width

    def __getitem__(self, index: Any) -> "Statistic":
        """Some entries of an array."""
        return Statistic(self.mean[index], self.stderr[index], self.half_width[index])

    def __repr__(self) -> str:
        if np.ndim(self.mean) == 0:
            return _rounded(self.mean, self.half_width)
        if np.ndim(self.mean) == 1 and len(self.mean) <= 8:
            return f"[{', '.join(map(_rounded, self.mean, self.half_width))}]"
        return f"<means and error bars of shape {self.mean.shape}>"


@dataclass(eq=False, slots=True, repr=False)
class Estimate(Statistic):
    """What a Monte Carlo run gives. With several outputs, its own numbers are arrays over those."""

    #: A `Statistic` for each output, in the shape that the function returned.
    outputs: Any
    #: The first output's derivatives, by their labels.
    sensitivities: dict[str, Statistic]
    #: Its slopes by each parameter, in the shape of that.
    gradient: dict[str, Statistic]
    #: What one path adds to each tally, on average.
    tallies: dict[str, Statistic]
    #: Why each derivative that does not exist does not.
    missing: dict[str, str]
    #: The standard deviation of one sample of the first output, after any variance reduction.
    stddev: float
    paths: int
    #: Reasons to doubt it. They judge the outputs, and not the derivatives or the tallies.
    warnings: list[str]
    backend: str = field(compare=False)
    seconds: float = field(compare=False)

    def __getitem__(self, key: Any) -> Statistic:
        """One of its outputs."""
        found: Statistic = self.outputs[key]
        return found

    def __repr__(self) -> str:
        lines = [f"{self.outputs} (95%, from {self.paths:,} paths)"]
        lines += [f"  {name}: {own}" for name, own in (self.sensitivities | self.tallies).items()]
        slopes = self.gradient.items()
        lines += [f"  d/d{name}: {own}" for name, own in slopes if name not in self.sensitivities]
        lines += [f"  {name}: missing, as {why}" for name, why in self.missing.items()]
        return "\n".join(lines + [f"  warning: {warning}" for warning in self.warnings])
