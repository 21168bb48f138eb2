"""The mean of a kernel, with an error bar that can be trusted."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mithra import _cluster, _native
from mithra._checks import flag, floats, number, text, whole
from mithra._declared import Declared
from mithra._errors import described, invalid, warn
from mithra._kernel import Kernel, Precision, kernel
from mithra._layout import VALUE, Layout
from mithra._results import Estimate, Statistic, stack
from mithra._running import QUIET, Progress, Running, Saved, Settings, Where, interrupted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

DEFAULT_PATHS = 2**20

Goal = tuple[int | None, tuple[float, bool] | None]


@dataclass(frozen=True)
class Sensitivity:
    """A derivative by a parameter: the first or the `second`.

    It is taken path by path, or with a `bump` as a central difference on common draws, whose bias
    goes with the square of that. Its label is the parameter's name, and `^2` for a second.
    """

    parameter: str
    second: bool = False
    bump: float | None = None
    label: str | None = None

    def _terms(self) -> tuple[str, str | None, bool, float | None]:
        label = None if self.label is None else text("label", self.label)
        bump = None if self.bump is None else number("bump", self.bump)
        return text("parameter", self.parameter), label, flag("second", self.second), bump


Wanted = Iterable[str | Sensitivity] | str | Sensitivity


def sensitivities_of(wanted: Wanted) -> list[Sensitivity]:
    """A name stands for the first derivative by it."""
    all_of = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted
    return [own if isinstance(own, Sensitivity) else Sensitivity(own) for own in all_of]


def goal(paths: int | None, tolerance: float | None, relative: float | None) -> Goal:
    """A number of paths, or a tolerance with any cap on them."""
    paths = None if paths is None else whole("paths", paths, 1, 2**62)
    if relative is not None and tolerance is not None:
        raise invalid("relative_tolerance", relative, "give it or `tolerance`, and not both")
    if relative is not None:
        return paths, (number("relative_tolerance", relative), True)
    if tolerance is not None:
        return paths, (number("tolerance", tolerance), False)
    return paths or DEFAULT_PATHS, None


def _bins(numbers: Any, shape: Iterable[int]) -> Statistic:
    parts = numbers.reshape(-1, 3).T.reshape(3, *shape)
    return Statistic(*(np.ascontiguousarray(parts) if parts.ndim > 1 else parts.tolist()))


@dataclass(slots=True)
class Reading:
    """How to give an estimate the shapes of its kernel."""

    layout: Layout = VALUE
    #: That of each parameter of the gradient. Any other has one axis.
    shapes: dict[str, tuple[int, ...]] | None = None
    #: The label of each sensitivity that is taken from the gradient, with its table.
    routed: dict[str, str] | None = None
    #: Derivatives that the user may expect, each with the reason if it is not there.
    wanted: dict[str, str] | None = None
    #: Whether a constant is likely to be a mistake.
    must_vary: bool = False

    def estimate(self, found: Any) -> Estimate:
        """From the library's."""
        outputs, slopes, missing, tallies, gradient, stddev, paths, doubts, backend, seconds = found
        if len(outputs) == 1 and self.layout.form != "array":
            whole_of = outputs[0]
            each = Statistic(*whole_of)
            each = each if self.layout.size > 1 else self.layout.build([each])
        else:
            shape = self.layout.keys if self.layout.form == "array" else (len(outputs),)
            shape = shape if math.prod(shape) == len(outputs) else (len(outputs),)
            whole_of = np.array(outputs).T.reshape(3, *shape)
            each = Statistic(*whole_of)
            if len(outputs) == self.layout.size:
                each = self.layout.build((Statistic(*own) for own in outputs), stack)
        shapes = self.shapes or {}
        by = {name: _bins(bins, shapes.get(name, shape)) for name, shape, bins in gradient}
        labelled = {label: Statistic(*own) for label, own in slopes}
        for label, name in (self.routed or {}).items():
            labelled[label] = by[name]
        binned = {name: _bins(bins, shape) for name, shape, bins in tallies}
        stddev = math.nan if stddev is None else stddev
        (mean, stderr, half), missing = whole_of, dict(missing)
        for label, why in (self.wanted or {}).items():
            if label not in labelled and label not in by:
                missing.setdefault(label, why)
        return Estimate(
            mean,
            stderr,
            half,
            each,
            labelled,
            by,
            binned,
            missing,
            stddev,
            paths,
            doubts,
            backend,
            seconds,
        )

    def reported(self, found: Any) -> Estimate:
        """The same, once it has warned of any doubts."""
        made = self.estimate(found)
        for warning in made.warnings:
            warn(warning)
        for label, why in found[2]:
            warn(f"{label} is missing, as {why}")
        is_bare = not (made.warnings or made.sensitivities or made.gradient or made.tallies)
        if made.stddev == 0 and self.must_vary and is_bare and not np.any(made.half_width):
            warn("every path gave the same; a draw that is not from k is made once, for them all")
        return made


def _map_shard(recipe: Callable[[Settings], _native.Simulation], line: str, at: Settings) -> str:
    return recipe(at).map(at, line)


def _of_kernel(native: _native.Kernel, method: object, _: Settings) -> _native.Simulation:
    return _native.Simulation(native, method)


class Runs:
    """A method, and the paths that it has run."""

    def __init__(self, recipe: Callable[[Settings], _native.Simulation], reading: Reading) -> None:
        self._recipe, self._reading = recipe, reading
        self._native: _native.Simulation | None = None

    def run(
        self,
        paths: int | None = None,
        *,
        tolerance: float | None = None,
        relative_tolerance: float | None = None,
        backend: Where = None,
        checkpoint: Saved = None,
        progress: Progress = None,
        shards: int | None = None,
    ) -> Estimate:
        """Runs whatever paths the goal still needs. The arguments are those of `estimate`."""
        wanted = goal(paths, tolerance, relative_tolerance)
        if _cluster.is_cluster(backend):
            count = _cluster.shards_for(backend, shards, checkpoint)
            if wanted[0] is None or wanted[1]:
                raise described("a tolerance", "given", "a cluster runs a fixed number of paths")
            return self._run_shards(backend, wanted[0], count, progress, {})
        return self._run_here(wanted, backend, progress, checkpoint)

    def _run_here(self, wanted: Goal, backend: Any, progress: Progress, saved: Saved) -> Estimate:
        with Running(backend, progress, "paths", saved) as settings:
            native = self._native = self._native or self._recipe(settings)
            found, raised = native.run(settings, wanted)
        if raised:
            resume = partial(self._run_here, wanted, backend, progress, saved)
            interrupted(raised, lambda: found and self._reading.estimate(found), resume)
        return self._reading.reported(found)

    def _run_shards(
        self, cluster: Any, paths: int, count: int, progress: Progress, done: dict[int, str]
    ) -> Estimate:
        native = self._native = self._native or self._recipe(QUIET)
        lines = native.plan(QUIET, paths, count).splitlines(keepends=True)
        tasks: list[_cluster.Task] = [partial(_map_shard, self._recipe, line) for line in lines]
        try:
            _cluster.run(cluster, tasks, done, progress)
        except KeyboardInterrupt as raised:
            resume = partial(self._run_shards, cluster, paths, count, progress, done)
            interrupted(raised, lambda: None, resume)
        return self._reading.reported(native.reduce(QUIET, "".join(done.values())))


def _differentiable(declared: Declared, name: str) -> str:
    if name in declared.fixed:
        rule = "it is no traced number here, as it was used as a count, as knots or in k.fixed"
        raise invalid("the parameter of a derivative", name, rule)
    if name not in declared.numbers and name not in declared.tables:
        raise invalid(
            "parameter", name, f"it must be one of {[*declared.numbers, *declared.tables]}"
        )
    return name


def _derivatives(
    declared: Declared, wanted: Wanted, gradient: bool | Iterable[str], reading: Reading
) -> tuple[list[Any], list[str]]:
    """The sensitivities and the names of the gradient. Only a gradient can be taken by a table."""
    if isinstance(gradient, bool | np.bool_):
        left_out = declared.whole.union(declared.fixed)
        all_of = [*declared.numbers, *declared.tables] if gradient else []
        names = [name for name in all_of if name not in left_out]
        why = "it is an integer, or is fixed: as a count, as knots, a correlation or in k.fixed"
        reading.wanted = {name: why for name in all_of if name in left_out}
    else:
        names = [own._terms()[0] for own in sensitivities_of(gradient)]
    terms, reading.routed = [], {}
    for own in sensitivities_of(wanted):
        name, label, second, bump = own._terms()
        if _differentiable(declared, name) not in declared.tables:
            terms.append((name, label, second, bump))
        elif second or bump is not None:
            raise invalid("parameter", name, "an array has only first derivatives, path by path")
        else:
            reading.routed[label or name] = name
    names = [_differentiable(declared, own) for own in {*names, *reading.routed.values()}]
    names.sort(key=[*declared.numbers, *declared.tables].index)
    reading.shapes = {name: () for name in names}
    reading.shapes |= {name: traced.shape for name, (_, traced) in declared.tables.items()}
    return terms, names


def prepared(
    function: Kernel | Callable[..., Any], seed: int | None, precision: Precision | None
) -> Kernel:
    """A function as a kernel, with any seed and precision in place of its own."""
    own = kernel(function)
    own = own if seed is None else own.with_seed(seed)
    return own if precision is None else own.with_precision(precision)


class Simulation(Runs):
    """An estimate that keeps its paths, so that running it to a larger goal does only the new ones.

    The arguments are those of `estimate`.
    """

    def __init__(
        self,
        kernel: Kernel | Callable[..., Any],
        *,
        seed: int | None = None,
        precision: Precision | None = None,
        sequence: str = "philox",
        replicates: int = 16,
        scrambled: bool = True,
        moro: bool = False,
        antithetic: bool = False,
        controls: bool = False,
        shift: ArrayLike | None = None,
        sensitivities: Wanted = (),
        gradient: bool | Iterable[str] = False,
    ) -> None:
        self._kernel = prepared(kernel, seed, precision)
        found, native = self._kernel._bound(None)
        reading = Reading(found.layout, must_vary=True)
        derivatives: tuple[list[Any], list[str]] = [], []
        if gradient is not False or not isinstance(sensitivities, tuple) or sensitivities:
            derivatives = _derivatives(found.declared, sensitivities, gradient, reading)
        method = (
            text("sequence", sequence),
            whole("replicates", replicates, 16, 4096),
            not flag("scrambled", scrambled),
            flag("moro", moro),
            flag("antithetic", antithetic),
            flag("controls", controls),
            () if shift is None else floats("shift", np.atleast_1d(shift)).tolist(),
            *derivatives,
        )
        super().__init__(partial(_of_kernel, native, method), reading)

    def __repr__(self) -> str:
        return f"<Simulation of {self._kernel}>"


def estimate(
    kernel: Kernel | Callable[..., Any],
    paths: int | None = None,
    *,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    seed: int | None = None,
    precision: Precision | None = None,
    sequence: str = "philox",
    replicates: int = 16,
    scrambled: bool = True,
    moro: bool = False,
    antithetic: bool = False,
    controls: bool = False,
    shift: ArrayLike | None = None,
    sensitivities: Wanted = (),
    gradient: bool | Iterable[str] = False,
    backend: Where = None,
    checkpoint: Saved = None,
    progress: Progress = None,
    shards: int | None = None,
) -> Estimate:
    """The mean of each of a kernel's outputs and tallies. Doubts are `EstimateWarning`s.

    Args:
        paths: How many, or with a tolerance the most. The defaults are 2**20 and 2**32.
        tolerance: Stop once half of each output's 95% interval is within this.
        relative_tolerance: The same, as a share of the mean.
        seed, precision: In place of the kernel's own.
        sequence: "philox", or the quasi-random "sobol" or "niederreiter".
        replicates: The scrambles of a quasi-random sequence, whose scatter gives the error bar.
        scrambled: If false, the plain sequence, with no error bar.
        moro: Makes its normals by Moro's approximation.
        antithetic: Pairs each path with its mirror image.
        controls: Takes the outputs after the first for control variates, each with a mean of 0.
        shift: Added to a path's first normals, to sample a rare event. Paths are weighted for it.
        sensitivities: Parameters' names or `Sensitivity`s, for derivatives of the first output.
        gradient: Its slopes by all parameters or by these, at the same cost for any number.
        backend: One of mithra's, a `concurrent.futures` executor or a Spark session.
        checkpoint: A file that keeps the finished paths, and is resumed if it exists.
        progress: False for no bar, or a function of what is done and the total.
        shards: The tasks that an executor or Spark is given.
    """
    return Simulation(
        kernel,
        seed=seed,
        precision=precision,
        sequence=sequence,
        replicates=replicates,
        scrambled=scrambled,
        moro=moro,
        antithetic=antithetic,
        controls=controls,
        shift=shift,
        sensitivities=sensitivities,
        gradient=gradient,
    ).run(
        paths,
        tolerance=tolerance,
        relative_tolerance=relative_tolerance,
        backend=backend,
        checkpoint=checkpoint,
        progress=progress,
        shards=shards,
    )
