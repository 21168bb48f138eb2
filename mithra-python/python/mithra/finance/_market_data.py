"""A day's market. A dict is written as TOML, so that the library reads it as it does a file."""

from __future__ import annotations

import datetime
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mithra import _native
from mithra._checks import number, text, whole
from mithra._errors import InvalidInput, invalid
from mithra.finance._models import Model
from mithra.finance._terms import Described, Schedule


def day(value: Any) -> str | None:
    """A date as ISO 8601 writes it, without any time of day."""
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[D]"))
    return value.isoformat()[:10] if isinstance(value, datetime.date) else None


def is_list(value: Any) -> bool:
    """Whether it holds several values in order."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _toml(key: str, value: Any, depth: int = 0) -> str:
    whole("the depth of the market", depth, 0, 8)
    if isinstance(value, Mapping):
        pairs = (f"{json.dumps(str(k))} = {_toml(key, x, depth + 1)}" for k, x in value.items())
        return "{" + ", ".join(pairs) + "}"
    if is_list(value):
        entries = np.asarray(value) if getattr(value, "ndim", 1) == 2 else value
        return f"[{', '.join(_toml(key, own, depth + 1) for own in entries)}]"
    if isinstance(value, str):
        is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", value)
        return value if is_date else json.dumps(value, ensure_ascii=False)
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64)
    return day(value) or repr(int(value) if is_whole else number(key, value))


def _lines(table: Mapping[Any, Any], *above: str) -> Iterator[tuple[str, str]]:
    """A line of TOML for each value, after its name."""
    whole("the depth of the market", len(above), 0, 8)
    for key, value in table.items():
        keys = *above, str(key)
        if isinstance(value, Mapping) and value:
            yield from _lines(value, *keys)
        else:
            name, quoted = ".".join(keys), (json.dumps(own, ensure_ascii=False) for own in keys)
            yield name, f"{'.'.join(quoted)} = {_toml(name, value)}"


def _market_of(table: Mapping[Any, Any]) -> _native.MarketData:
    lines = list(_lines(table))
    try:
        return _native.MarketData(("the market", "\n".join(line for _, line in lines)))
    except InvalidInput as error:
        named = lambda found: f"at {lines[int(found[1]) - 1][0]}" if lines else "it is empty"
        error.args = (re.sub(r"\bline (\d+)", named, str(error), count=1),)
        raise


class MarketData(Described[_native.MarketData]):
    """A valuation date with its zero curve, underlyings and correlations.

    It is read from the path of a TOML file, or from a dict with the same keys.
    """

    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        if isinstance(source, Mapping):
            self._native = _market_of(source)
        elif isinstance(source, str | os.PathLike):
            self._native = _native.MarketData((source, None))
        else:
            raise invalid("the market", source, "it must be the path of a TOML file, or a dict")

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self._native.text}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._native = _native.MarketData(("the market", state["text"]))

    @property
    def valuation(self) -> datetime.date:
        """Today."""
        return datetime.date.fromisoformat(self._native.valuation())

    @property
    def underlyings(self) -> list[str]:
        """Their names, in alphabetical order."""
        return self._native.underlyings()

    def years(self, date: Any) -> float:
        """The years from today to a date, by the market's day count."""
        return self._native.years(day(date) or text("date", date))

    def schedule(self, dates: Iterable[Any], past_fixings: Any = ()) -> Schedule:
        """The schedule of some dates, past ones included."""
        if not is_list(dates):
            raise invalid("dates", dates, "it must be a list of dates")
        return Schedule([self.years(date) for date in dates], past_fixings)

    def model(self, *underlyings: str) -> Model:
        """The model of one underlying, or of several as assets in this order."""
        return _OfMarket(self, underlyings)

    def pillars(self, risk: str, underlying: str = "") -> list[str]:
        """What each entry of a risk, such as "rate" or "volatility", is by."""
        return self._native.pillars(text("risk", risk), text("underlying", underlying))

    def __repr__(self) -> str:
        return f"<MarketData of {self.valuation} for {', '.join(self.underlyings) or 'rates'}>"


@dataclass(frozen=True)
class _OfMarket(Model):
    market: MarketData
    underlyings: tuple[str, ...]

    def _build(self) -> _native.Model:
        whole("the number of underlyings", len(self.underlyings), 1, 64)
        return self.market._native.model([text("underlying", own) for own in self.underlyings])

    def __repr__(self) -> str:
        return f"{self.market}.model({', '.join(map(repr, self.underlyings))})"
