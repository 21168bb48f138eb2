"""Dates and curves, and what models and products share."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mithra._checks import U32, Floats, floats, number, text, whole
from mithra._tables import Table
from mithra._tracer import constants
from mithra._values import Value

Native = TypeVar("Native")


class Described(Generic[Native]):
    """A frozen description, which the library checks as soon as it is made."""

    _native: Native

    def _build(self) -> Native:
        raise NotImplementedError

    def __post_init__(self) -> None:
        object.__setattr__(self, "_native", self._build())

    def __getstate__(self) -> dict[str, Any]:
        assert is_dataclass(self)
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True)
class Schedule:
    """A contract's dates, in years from today. Past ones are negative, and have fixings."""

    times: ArrayLike
    past_fixings: ArrayLike = ()


#: A count of evenly spaced dates, the last at expiry and none today; their times; or a `Schedule`.
Dates: TypeAlias = Any


def is_count(dates: Dates) -> bool:
    """Whether they are a count, and not a list."""
    return (
        isinstance(dates, Value) or not isinstance(dates, Schedule | Table) and not np.ndim(dates)
    )


def schedule(dates: Dates) -> tuple[Floats, Floats]:
    """The times and the past fixings."""
    own = dates if isinstance(dates, Schedule) else Schedule(dates)
    return constants("dates", own.times), constants("past_fixings", own.past_fixings)


def timing(dates: Dates) -> tuple[Any, ...]:
    """Either kind, as the library reads them."""
    return (None, whole("dates", dates, 1, U32)) if is_count(dates) else (schedule(dates),)


def extrapolation(rule: str | None) -> str | None:
    """A rule for dates past the last pillar."""
    return None if rule is None else text("extrapolation", rule)


@dataclass(frozen=True)
class ZeroCurve:
    """Continuously compounded zero rates. The rate times the time is linear between pillars.

    Past the last, `extrapolation` keeps the zero rate "flat" or the forward rate "flat-forward".
    With None, a later date is refused.
    """

    times: ArrayLike
    zero_rates: ArrayLike
    extrapolation: str | None = None


@dataclass(frozen=True)
class VolatilityCurve:
    """Implied volatilities by term. The variance times the time is linear between pillars."""

    times: ArrayLike
    volatilities: ArrayLike
    extrapolation: str | None = None


def curve(field: str, given: Any, kind: type[ZeroCurve | VolatilityCurve]) -> tuple[Any, ...]:
    """A curve or one number, as the library reads it."""
    if not isinstance(given, kind):
        return None, number(field, given)
    values = given.zero_rates if isinstance(given, ZeroCurve) else given.volatilities
    pillars = floats(f"the times of {field}", given.times), floats(field, values)
    return ((*pillars, extrapolation(given.extrapolation)),)
