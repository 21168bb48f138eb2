"""What aggregators give. Over an array of outputs, or by key, each number becomes an array."""

from dataclasses import dataclass
from typing import Any

from mithra._results import Numbers, Result


@dataclass(eq=False, slots=True)
class Summary(Result):
    """What `Moments` gives. A statistic is NaN if there are too few values for it."""

    count: Numbers
    mean: Numbers
    #: With the divisor n - 1.
    variance: Numbers
    stddev: Numbers
    #: That of the mean, for independent values.
    stderr: Numbers


@dataclass(eq=False, slots=True)
class Ranked(Result):
    """A value, and its item's position in the source."""

    value: Numbers
    position: Numbers


@dataclass(eq=False, slots=True)
class Bins(Result):
    """What `Histogram` gives: counts in its bins, and of the values that are in none."""

    edges: Numbers
    counts: Numbers
    below: Numbers
    above: Numbers
    nans: Numbers


@dataclass(eq=False, slots=True)
class WeightedBins(Result):
    """The same for a weighted one, with the sum of the squared weights in each bin."""

    edges: Numbers
    sums: Numbers
    squares: Numbers
    below: Numbers
    above: Numbers
    nans: Numbers


@dataclass(eq=False, slots=True)
class Covariances(Result):
    """What `Covariance` gives, with the divisor n - 1."""

    count: Numbers
    mean: Numbers
    covariance: Numbers
    correlation: Numbers


@dataclass(eq=False, slots=True)
class Sums(Result):
    """What `ExactSums` gives, with a row for each group."""

    counts: Numbers
    sums: Numbers
    means: Numbers


@dataclass(eq=False, slots=True)
class Binned(Result):
    """One tally: each bin's sum, its mean for an item, and the standard error of that."""

    sum: Numbers
    mean: Numbers
    stderr: Numbers


@dataclass(eq=False, slots=True)
class Groups(Result):
    """What `ByKey` gives: the keys in order, and the results with a first axis along those.

    Results of different lengths, as those of `Collect` are, come as a list.
    """

    keys: Numbers
    values: Any
