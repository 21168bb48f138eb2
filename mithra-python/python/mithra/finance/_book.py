"""A frame of trades. It is written as CSV, so that the library reads it as it does a file."""

from __future__ import annotations

import csv
import io
import math
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mithra import _columns, _native
from mithra._backends import Backend
from mithra._checks import flag, number, text, whole
from mithra._errors import InvalidInput, described, invalid, warn
from mithra._running import Progress, Running, Saved, interrupted
from mithra.finance._market_data import MarketData, day, is_list

_FILLER = "mithra_filler"


def _cell(value: Any) -> str:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if is_list(value):
        # An entry that is missing must not close up the list.
        return " ".join(_cell(own) or "nan" for own in value)
    if isinstance(value, float | np.floating):
        own = float(value)
        if math.isnan(own) or own.is_integer() and abs(own) < 1e15:
            return "" if math.isnan(own) else str(int(own))
        # With three decimals, a reader cannot tell the point from a mark of thousands.
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(own))
    return day(value) or " ".join(str(value).splitlines())


def _as_csv(trades: Any) -> str:
    """Row n of the trades is line n + 2."""
    if isinstance(trades, list | tuple) and all(isinstance(own, Mapping) for own in trades):
        keys = dict.fromkeys(key for own in trades for key in own)
        trades = {key: [own.get(key) for own in trades] for key in keys}
    if _columns.library(trades) == "pandas":
        # An index with a name, such as `id`, is a column too.
        levels = [name for name in trades.index.names if name is not None and name not in trades]
        trades = trades.reset_index(levels) if levels else trades
    table = _columns.Columns(trades)
    if table.names is None:
        raise described("the trades", "without names", "give a data frame, a dict or a CSV file")
    lists = {"pyarrow": lambda own: own.to_pylist(), "polars": lambda own: own.to_list()}
    columns = [lists.get(_columns.library(own), list)(own) for own in table.columns]
    out = io.StringIO()
    whole("the number of trades", len(table), 1)
    # Without this, a row of nulls would be a blank line, and be passed over.
    rows = [(*table.names, _FILLER), *zip(*columns, ["x"] * len(table), strict=True)]
    csv.writer(out, lineterminator="\n").writerows([map(_cell, row) for row in rows])
    return text("the trades", out.getvalue())


def _as_frame(table: Any, trades: Any, is_file: bool) -> Any:
    """The library's rows in the kind of frame that the trades came in."""
    header, rows = table
    columns: dict[str, Any] = {}
    for place, name in enumerate(header):
        cells = [row[place] for row in rows]
        if name in ("id", "underlying", "warnings"):
            in_rows = lambda found: f"row {int(found[1]) - 2}"
            is_reworded = name == "warnings" and not is_file
            cells = (
                [re.sub(r"\bline (\d+)", in_rows, own) for own in cells] if is_reworded else cells
            )
            columns[name] = np.array(cells, str)
        elif name != "line":
            columns[name] = np.array([math.nan if own == "" else own for own in cells], float)
        elif "total" not in cells:
            lines = np.array(cells, np.int64)
            columns |= {"line": lines} if is_file else {"row": lines - 2}
    match _columns.library(trades):
        case "pandas":
            import pandas

            positions = columns.pop("row", None)
            if positions is None:
                return pandas.DataFrame(columns)
            frame = pandas.DataFrame(columns, trades.index[positions])
            return frame.drop(columns=trades.index.names, errors="ignore")
        case "polars":
            import polars

            return polars.DataFrame(columns, nan_to_null=True)
        case "pyarrow":
            import pyarrow

            return pyarrow.table(
                {n: pyarrow.array(own, from_pandas=True) for n, own in columns.items()}
            )
    return columns


def price_book(
    trades: Any,
    market: MarketData | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    *,
    product: str | None = None,
    paths: int | None = None,
    tolerance: float | None = None,
    greeks: bool = False,
    total: bool = False,
    sequence: str = "philox",
    seed: int = 0,
    variance_reduction: bool = True,
    date_order: str | None = None,
    backend: Backend | None = None,
    checkpoint: Saved = None,
    progress: Progress = None,
) -> Any:
    """Prices each row of a data frame, and gives the same kind of frame.

    The result has a row for each trade, and with `greeks` one more for each further underlying of
    a basket. A bad row costs only itself: it has no price, the reason is under `warnings`, and
    Python warns. It also warns of columns that are not read.

    Args:
        trades: A frame of pandas, Polars or Arrow. A dict of columns, a list of dicts or the path
            of a CSV file gives a dict of arrays. A cell may hold a date, or a list.
        market: For trades with a `product`, an `underlying` and `dates`: a `MarketData`, or what
            that is made from.
        product: In its place, what all the rows are, each with a flat market of its own.
        paths: For each trade, or with a `tolerance` the most.
        greeks: Adds those, or with a market the risk by each pillar and dividend.
        total: Also returns a frame for the whole book, whose error bars count how trades offset.
            Its first row has the value. Of several underlyings, each has a row for its own risks.
        date_order: "dmy" or "mdy", for text such as 03/04/2027.
    """
    is_file = isinstance(trades, str | os.PathLike)
    source = (trades, None) if is_file else ("the trades", _as_csv(trades))
    if market is not None and product is None:
        book = (
            *source,
            (market if isinstance(market, MarketData) else MarketData(market))._native,
            None if date_order is None else [text("date_order", date_order)],
        )
    elif market is None and product is not None:
        book = *source, None, text("product", product)
    else:
        raise invalid("product", product, "give a `market` or else a `product`, and not both")
    method = (
        text("sequence", sequence),
        whole("seed", seed),
        flag("variance_reduction", variance_reduction),
        None if paths is None else whole("paths", paths, 1, 2**62),
        None if tolerance is None else number("tolerance", tolerance),
        flag("greeks", greeks),
        flag("total", total),
    )
    with Running(backend, progress, "trades", checkpoint) as settings:
        try:
            found, raised = _native.price_book(settings, book, method)
        except InvalidInput as error:
            if not is_file:
                error.args = (re.sub(f", {_FILLER}| on line 1\\b", "", str(error)),)
            raise
    tables, ignored = found or ([], [])
    if raised:
        interrupted(raised, lambda: found and _as_frame(tables[0], trades, is_file))
    frames = [_as_frame(table, trades, is_file) for table in tables[: 1 + total]]
    if ignored := [name for name in ignored if name != _FILLER]:
        warn(f"these columns of the trades are not read: {', '.join(ignored)}")
    notes = [own for own in np.asarray(frames[0]["warnings"]) if own and own != "expired"]
    refused = [own for own in notes if own.startswith("not priced")]
    if refused:
        warn(f"{len(refused)} of the trades are not priced; the first is {refused[0]}")
    if doubts := [own for own in notes if not own.startswith("not priced")]:
        warn(f"{len(doubts)} of the trades have warnings; the first is: {doubts[0]}")
    return tuple(frames) if total else frames[0]
