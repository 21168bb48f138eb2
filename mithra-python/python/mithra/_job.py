"""Jobs: a source, a kernel, an aggregator and a finish."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from mithra import _cluster, _native
from mithra._backends import Backend
from mithra._checks import U64
from mithra._columns import Array, Columns, Reader
from mithra._errors import described, invalid
from mithra._kernel import Kernel, kernel
from mithra._plans import Outputs, Plan, Spec, plan
from mithra._running import QUIET, Progress, Running, Saved, Settings, Where, interrupted
from mithra._tracer import Tracer


@dataclass(frozen=True, repr=False)
class Partial:
    """Some finished work of a job. It pickles, and any other job refuses it."""

    _kept: bytes

    def gaps(self, positions: int) -> list[range]:
        """What it lacks of so many positions."""
        return [range(*gap) for gap in _native.Job.gaps(self._kept, positions)]

    @property
    def done(self) -> int:
        """How many positions are done."""
        return U64 - sum(gap.stop - gap.start for gap in self.gaps(U64))

    def __repr__(self) -> str:
        return f"<Partial of {self.done:,} positions>"


class _Work(NamedTuple):
    """All that a worker needs."""

    kernel: _native.Kernel
    spec: Spec
    is_associative: bool
    #: The paths, or the rows that the columns hold.
    span: tuple[int, int]
    #: Any columns, with the rows of the whole table.
    columns: tuple[list[Array], int] | None

    def native(self) -> _native.Job:
        return _native.Job(self.kernel, self.spec.native(), *self[2:])

    def within(self, start: int, end: int) -> _Work:
        """With only the rows that these positions need."""
        if self.columns is None:
            return self
        arrays, total = self.columns
        return self._replace(span=(start, end), columns=([own[start:end] for own in arrays], total))


def _run_shard(work: _Work, start: int, end: int, settings: Settings) -> bytes:
    kept, raised = work.native().run_part(settings, start, end)
    if raised:
        raise raised
    assert kept is not None
    return kept


def _kept(field: str, work: object) -> bytes:
    if not isinstance(work, Partial):
        raise invalid(field, work, "it must be a Partial, as run_part gives")
    return work._kept


def _check_room(values: int) -> None:
    """Running out of memory would end the interpreter. Joining the halves takes as much again."""
    if values > 2**24 and hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if 16 * values > memory:
            rule = f"it must fit twice in the {memory / 1e9:.1f} GB of memory; aggregate instead"
            raise described("the size of what Collect keeps", f"{8e-9 * values:.1f} GB", rule)


class Job:
    """A kernel over a source, and an aggregator. It gives the same bits wherever it runs.

    The source is a `range` of paths, or columns: an array, a dict of arrays, a data frame or an
    Arrow table. Each method that sets a part gives a new job. Jobs pickle.
    """

    __slots__ = ("_aggregator", "_finish", "_kernel", "_source")

    def __init__(self, source: Any) -> None:
        if not isinstance(source, range):
            source = Columns(source)
        elif source.step != 1 or not 0 <= source.start <= U64 or not 0 <= source.stop <= U64:
            raise invalid("the range", source, "it must lie from 0 to 2**64 - 1, in steps of 1")
        self._source: range | Columns = source
        self._kernel: Kernel | None = None
        self._aggregator: Any = None
        self._finish: Callable[[Any], Any] | None = None

    def _with(self, own: Kernel | None, aggregator: Any, finish: Any) -> Job:
        twin = object.__new__(Job)
        twin._source, twin._kernel = self._source, own
        twin._aggregator, twin._finish = aggregator, finish
        return twin

    def apply(self, function: Kernel | Callable[..., Any]) -> Job:
        """Sets the kernel. Without one, the outputs are the index, or all the columns."""
        if self._kernel is not None:
            rule = "a job has one kernel; call the first within the second"
            raise described("a second kernel", repr(function), rule)
        return self._with(kernel(function), self._aggregator, self._finish)

    def aggregate(self, *aggregators: Any) -> Job:
        """Sets the aggregator. Several, or a tuple, list or dict of them, run in one pass."""
        own = aggregators[0] if len(aggregators) == 1 else aggregators or None
        return self._with(self._kernel, own, self._finish)

    def finish(self, function: Callable[[Any], Any]) -> Job:
        """Sets a plain function of the aggregator's result. It runs once, in the caller."""
        if not callable(function):
            raise invalid("the finish", function, "it must be a function")
        return self._with(self._kernel, self._aggregator, function)

    def _positions(self) -> int:
        source = self._source
        return max(0, source.stop - source.start) if isinstance(source, range) else len(source)

    def _everything(self, k: Tracer) -> Any:
        source = self._source
        if isinstance(source, range):
            return k.int_index()
        values = [k.column(place) for place in range(len(source.columns))]
        if source.names:
            return dict(zip(source.names, values, strict=True))
        return values[0] if len(values) == 1 else tuple(values)

    def _prepare(self) -> tuple[_Work, Plan]:
        source, positions = self._source, self._positions()
        if self._aggregator is None:
            raise described(
                "the aggregator", "missing", "set one, as .aggregate(mithra.Sum()) does"
            )
        reader = None if isinstance(source, range) else Reader(source)
        found, native = (self._kernel or Kernel(self._everything))._bound(reader)
        planned = plan(self._aggregator, Outputs(found.layout, 0, found.kinds))
        if planned.kept:
            _check_room(planned.kept * positions)
        start = source.start if isinstance(source, range) else 0
        if reader:
            reader.check_all_named(found.declared.columns)
        arrays = reader and [reader.array(key) for key in found.declared.columns]
        columns = (arrays, positions) if arrays else None
        span = start, start + positions
        return _Work(native, planned.spec, planned.is_associative, span, columns), planned

    def _result(self, planned: Plan, raw: Any) -> Any:
        result = planned.read(raw)
        return self._finish(result) if self._finish else result

    def run(
        self,
        backend: Where = None,
        *,
        checkpoint: Saved = None,
        progress: Progress = None,
        shards: int | None = None,
        resume: Partial | None = None,
    ) -> Any:
        """Runs the job to its end.

        Args:
            backend: One of mithra's, a `concurrent.futures` executor or a Spark session.
            checkpoint: A file that keeps the finished work, and is resumed if it exists.
            progress: False for no bar, or a function of what is done and the total.
            shards: The tasks that an executor or Spark is given.
            resume: Work that is done already, on this source or on the start of it.
        """
        work, planned = self._prepare()
        if _cluster.is_cluster(backend):
            count = _cluster.shards_for(backend, shards, checkpoint)
            return self._run_shards(backend, self._cuts(work, count, resume), resume, progress, {})
        if resume is not None and checkpoint is not None:
            raise invalid("resume", resume, "give it or a checkpoint, and not both")
        kept = None if resume is None else _kept("resume", resume)
        with Running(backend, progress, "items", checkpoint) as settings:
            raw, kept, raised = work.native().run(settings, kept)
        if raised:
            done = resume if kept is None else Partial(kept)
            again = {"checkpoint": checkpoint} if checkpoint else {"resume": done}
            go_on = partial(self.run, backend, progress=progress, **again)
            if raw is not None:
                finished = partial(self._result, planned, raw)
                interrupted(raised, finished, finished, partial=done)
            interrupted(raised, lambda: done and self.output_so_far(done), go_on, partial=done)
        return self._result(planned, raw)

    def _splittable(self) -> tuple[_Work, Plan]:
        work, planned = self._prepare()
        if not work.is_associative:
            rule = "it must see its values in order, so the job cannot be split; run it whole"
            raise described("the aggregator", "not associative", rule)
        return work, planned

    def _cuts(self, work: _Work, count: int, done: Partial | None) -> list[range]:
        """Ranges of whole leaves that cover what is not done."""
        leaf, positions = work.native().leaf(), self._positions()
        size = max(leaf, -(-positions // count // leaf) * leaf)
        if done is not None:
            _kept("resume", done)
        gaps = [range(positions)] if done is None else done.gaps(positions)
        starts = (range(gap.start - gap.start % leaf, gap.stop, size) for gap in gaps)
        return [range(start, min(start + size, own.stop)) for own in starts for start in own]

    def _run_shards(
        self,
        cluster: Any,
        cuts: list[range],
        before: Partial | None,
        progress: Progress,
        done: dict[int, bytes],
    ) -> Any:
        work, planned = self._splittable()
        tasks: list[_cluster.Task] = [
            partial(_run_shard, work.within(cut.start, cut.stop), cut.start, cut.stop)
            for cut in cuts
        ]

        def result(is_whole: bool) -> Any:
            native, earlier = work.native(), [before._kept] if before else []
            kept = native.merge(QUIET, [*earlier, *done.values()])
            return self._result(planned, native.output(QUIET, kept, is_whole))

        try:
            _cluster.run(cluster, tasks, done, progress)
            return result(True)
        except KeyboardInterrupt as raised:
            go_on = partial(self._run_shards, cluster, cuts, before, progress, done)
            interrupted(raised, partial(result, False), go_on)

    def run_part(
        self, positions: range, backend: Backend | None = None, *, progress: Progress = None
    ) -> Partial:
        """Runs some of the positions, counted from 0. Parts may run anywhere, in any order."""
        is_range = isinstance(positions, range) and positions.step == 1
        if not is_range or not 0 <= positions.start <= positions.stop <= self._positions():
            rule = f"it must be a range within range({self._positions()})"
            raise invalid("positions", positions, rule)
        native = self._splittable()[0].native()
        with Running(backend, progress, "items") as settings:
            kept, raised = native.run_part(settings, positions.start, positions.stop)
        if raised:
            done = None if kept is None else Partial(kept)
            interrupted(raised, lambda: done and self.output_so_far(done), partial=done)
        assert kept is not None
        return Partial(kept)

    def merge(self, *parts: Partial) -> Partial:
        """The work of them all. Positions that several have count once."""
        kept = [_kept("a part", part) for part in parts]
        return Partial(self._splittable()[0].native().merge(QUIET, kept))

    def _output(self, work: Partial, is_whole: bool) -> Any:
        own, planned = self._prepare()
        return self._result(planned, own.native().output(QUIET, _kept("work", work), is_whole))

    def output(self, work: Partial) -> Any:
        """The result of work that is complete."""
        return self._output(work, True)

    def output_so_far(self, work: Partial) -> Any:
        """The result of the positions that are done, as if there were no others."""
        return self._output(work, False)

    def __reduce__(self) -> tuple[Any, ...]:
        own, source = self._kernel, self._source
        if self._aggregator is not None:
            # This traces any aggregator of the user's, which then pickles without its functions.
            self._prepare()
        if own is not None:
            own = own._portable(None if isinstance(source, range) else Reader(source))
        return _restored, (source, own, self._aggregator, self._finish)

    def __repr__(self) -> str:
        source = self._source
        if isinstance(source, Columns):
            over = f"<{len(source):,} rows of {source.names or f'{len(source.columns)} columns'}>"
        parts = {"apply": self._kernel, "aggregate": self._aggregator, "finish": self._finish}
        steps = "".join(f".{name}({own!r})" for name, own in parts.items() if own is not None)
        return f"Job({over if isinstance(source, Columns) else source}){steps}"


def _restored(source: range | Columns, *parts: Any) -> Job:
    job = object.__new__(Job)
    job._source = source
    return job._with(*parts)
