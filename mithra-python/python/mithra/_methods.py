"""Estimates of more than a mean: the limit of a scheme, and the tail of a loss."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mithra import _native
from mithra._backends import Backend
from mithra._checks import U32, number, whole
from mithra._errors import warn
from mithra._estimate import DEFAULT_PATHS, goal, prepared
from mithra._kernel import Kernel, kernel
from mithra._results import Result, Statistic
from mithra._running import Progress, Running, interrupted


def _single(own: Kernel) -> _native.Kernel:
    found, native = own._bound(None)
    whole("the number of the kernel's outputs", found.layout.size, 1, 1)
    return native


@dataclass(eq=False, slots=True)
class Level(Result):
    """One level's part in a multilevel estimate."""

    value: Statistic
    stddev: float
    paths: int
    #: The operations of one path.
    cost: int


@dataclass(eq=False, slots=True)
class MultilevelEstimate(Statistic):
    """The mean of the finest scheme that was run, and about how far that is from the limit."""

    bias: float
    levels: list[Level]
    warnings: list[str]


def multilevel(
    levels: Callable[[int], Kernel],
    *,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    paths: int | None = None,
    finest: int = 16,
    backend: Backend | None = None,
    progress: Progress = None,
) -> MultilevelEstimate:
    """The limit of a scheme as its steps shrink, after Giles (2008).

    `levels(0)` is a kernel for the coarsest scheme, and `levels(n)` one for scheme n less the one
    before, on the same draws. The tolerance bounds half the 95% interval plus the bias, and `paths`
    caps those of each level.
    """
    wanted, finest = goal(paths, tolerance, relative_tolerance), whole("finest", finest, 2, U32)
    with Running(backend, progress, "paths") as settings:
        ask = lambda level: [_single(kernel(levels(level)))]
        found, raised = _native.multilevel(settings, ask, finest, wanted)

    def read() -> MultilevelEstimate:
        value, bias, each, warnings = found
        all_of = [Level(Statistic(*own), *rest) for own, *rest in each]
        return MultilevelEstimate(value[0], value[1], value[2], bias, all_of, warnings)

    if raised:
        interrupted(raised, lambda: found and read())
    for warning in found[-1]:
        warn(warning)
    return read()


@dataclass(eq=False, slots=True)
class TailRisk(Result):
    """The loss that is not passed at some confidence, and the mean loss beyond that."""

    value_at_risk: float
    #: Its 95% interval, from the ranks of the sample.
    value_at_risk_interval: tuple[float, float]
    expected_shortfall: Statistic
    warnings: list[str]


def tail_risk(
    loss: Kernel | Callable[..., Any],
    confidence: float,
    paths: int = DEFAULT_PATHS,
    *,
    seed: int | None = None,
    backend: Backend | None = None,
    progress: Progress = None,
) -> TailRisk:
    """The upper tail of a kernel whose output is a loss. It takes two passes, in fixed memory."""
    native, paths = _single(prepared(loss, seed, None)), whole("paths", paths, 1, 2**62)
    with Running(backend, progress, "paths") as settings:
        found = _native.tail_risk(settings, native, number("confidence", confidence), paths)
    level, interval, shortfall, warnings = found
    for warning in warnings:
        warn(warning)
    return TailRisk(level, interval, Statistic(*shortfall), warnings)
