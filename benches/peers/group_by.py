"""Polars: the sum and mean by key of 20M rows, on its faster engine. Usage: group_by.py KEYS"""

import json
import sys
import time
from typing import Literal

import numpy as np
import polars as pl

ROWS = 20_000_000


def seconds(query: pl.LazyFrame, engine: Literal["in-memory", "streaming"]) -> float:
    """The time of one run, after a warm-up."""
    query.collect(engine=engine)
    start = time.perf_counter()
    query.collect(engine=engine)
    return time.perf_counter() - start


def main() -> None:
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"k": rng.integers(int(sys.argv[1]), size=ROWS), "v": rng.random(ROWS)})
    query = frame.lazy().group_by("k").agg(sum=pl.col("v").sum(), mean=pl.col("v").mean())
    print(json.dumps({"seconds": min(seconds(query, "in-memory"), seconds(query, "streaming"))}))


if __name__ == "__main__":
    main()
