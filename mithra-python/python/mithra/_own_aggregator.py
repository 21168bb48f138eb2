"""An aggregator of the user's, traced like a kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mithra._checks import flag
from mithra._declared import Declared
from mithra._errors import TraceError, described
from mithra._layout import Layout
from mithra._plans import Aggregator, Outputs, Plan, of_vector
from mithra._tracer import Tracer
from mithra._tracing import Floating, Trace, trace


def _reading(k: Tracer, layout: Layout, first: int) -> Any:
    return layout.build(k.column(first + i) for i in range(layout.size))


@dataclass(frozen=True, eq=False)
class Traced(Aggregator):
    """Your own aggregator, traced like a kernel. It gives the last state, or None for no items.

    `lift(outputs)` gives the state of one item, and `merge(earlier, later)` joins two. A state is
    made of numbers, in f64. If `merge` is `associative`, it runs as a tree, in SIMD, on GPUs and in
    shards. If not, the items are folded in order.
    """

    lift: Callable[[Any], Any]
    merge: Callable[[Any, Any], Any]
    associative: bool = field(kw_only=True)
    _traces: dict[Layout, tuple[Trace, Trace]] = field(default_factory=dict, init=False, repr=False)

    def _traced(self, layout: Layout) -> tuple[Trace, Trace]:
        def merged(k: Tracer) -> Any:
            sides = [_reading(k, state, first) for first in (0, state.size)]
            found = state.values(returned := self.merge(*sides))
            if found is None:
                raise described("what merge gives", str(Layout.of(returned)), f"it must be {state}")
            return [own.astype(float) if hasattr(own, "astype") else float(own) for own in found]

        if layout not in self._traces:
            if not callable(self.lift) or not callable(self.merge):
                rule = "they must be functions, unless it was pickled in a job with these outputs"
                raise described("the pair of lift and merge", "missing", rule)
            lift = trace(lambda k: self.lift(_reading(k, layout, 0)), Declared({}, Floating()))
            state = lift.layout
            try:
                self._traces[layout] = lift, trace(merged, Declared({}, Floating()))
            except TraceError as error:
                error.add_note("A state reaches merge as floats, whatever types lift gave it.")
                raise
        return self._traces[layout]

    def _plan(self, outputs: Outputs, depth: int) -> Plan:
        lift, merge = self._traced(outputs.layout)
        read = lambda raw: raw and lift.layout.build(raw, np.reshape)
        spec = of_vector("traced", outputs, lift.native, merge.native)
        return Plan(spec, read, flag("associative", self.associative))

    def __getstate__(self) -> dict[str, Any]:
        # Once it has been traced, the other side needs none of the user's code.
        return vars(self) | ({"lift": None, "merge": None} if self._traces else {})
