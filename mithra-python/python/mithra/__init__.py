"""Trace a Python function, and get the same bits on one thread, all cores, GPUs and a cluster.

    @mithra.kernel
    def call(k, vol=0.2):
        return np.maximum(100 * np.exp(vol * k.normal() - vol**2 / 2) - 100, 0)

    mithra.estimate(call, paths=10**8, sensitivities=["vol"])

`Job` runs a kernel over paths or columns, with any aggregator. `mithra.finance` prices products and
books, and `mithra.mining` clusters, maps and aligns.
"""

import importlib
from typing import TYPE_CHECKING

from mithra import _native
from mithra._errors import (
    BackendError,
    DiscontinuityError,
    Error,
    EstimateWarning,
    FileError,
    InternalError,
    InvalidInput,
    ItemError,
    RefusedWork,
    ResultOverflow,
    TraceError,
)
from mithra._estimate import Sensitivity, Simulation, estimate
from mithra._kernel import Kernel, kernel
from mithra._results import Estimate, Statistic
from mithra._running import Checkpoint
from mithra._tables import Array, Bridge, Curve, Surface, Table, Tally
from mithra._tracer import Tracer
from mithra._values import Condition, Int, Value, Var, Vars, array

__all__ = [
    "Aggregator",
    "Array",
    "At",
    "Auto",
    "Backend",
    "BackendError",
    "Binned",
    "Bins",
    "Bridge",
    "ByKey",
    "Checkpoint",
    "Collect",
    "Condition",
    "Count",
    "Covariance",
    "Covariances",
    "Cpu",
    "Cuda",
    "Curve",
    "DiscontinuityError",
    "Error",
    "Estimate",
    "EstimateWarning",
    "ExactSums",
    "FileError",
    "Groups",
    "Histogram",
    "Hybrid",
    "Int",
    "InternalError",
    "InvalidInput",
    "ItemError",
    "Job",
    "Kernel",
    "Level",
    "Max",
    "Mean",
    "Min",
    "Moments",
    "MultilevelEstimate",
    "Partial",
    "Quantiles",
    "Ranked",
    "RefusedWork",
    "ResultOverflow",
    "Sensitivity",
    "Serial",
    "Simulation",
    "Statistic",
    "Sum",
    "Summary",
    "Sums",
    "Surface",
    "Table",
    "TailRisk",
    "Tallies",
    "Tally",
    "TopK",
    "TraceError",
    "Traced",
    "Tracer",
    "Value",
    "Var",
    "Vars",
    "WeightedBins",
    "array",
    "estimate",
    "finance",
    "kernel",
    "mining",
    "multilevel",
    "tail_risk",
]

__version__ = _native.VERSION

if TYPE_CHECKING:
    from mithra import finance, mining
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
    from mithra._aggregators import (
        At,
        ByKey,
        Collect,
        Count,
        Covariance,
        ExactSums,
        Histogram,
        Max,
        Mean,
        Min,
        Moments,
        Quantiles,
        Sum,
        Tallies,
        TopK,
    )
    from mithra._backends import Auto, Backend, Cpu, Cuda, Hybrid, Serial
    from mithra._job import Job, Partial
    from mithra._methods import Level, MultilevelEstimate, TailRisk, multilevel, tail_risk
    from mithra._own_aggregator import Traced
    from mithra._plans import Aggregator
else:
    # These are loaded when they are first named, as they would triple the time of the import.
    _LATER = [
        "_backends",
        "_job",
        "_aggregators",
        "_aggregated",
        "_plans",
        "_own_aggregator",
        "_methods",
    ]

    def __getattr__(name: str) -> object:
        if name in ("finance", "mining"):
            return importlib.import_module(f"mithra.{name}")
        for module in _LATER if name in __all__ else ():
            if found := getattr(importlib.import_module(f"mithra.{module}"), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'mithra' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
