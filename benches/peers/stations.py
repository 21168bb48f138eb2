"""A table of temperatures by station, and Polars and DuckDB grouping it.

stations.py write FILE ROWS KEYS    makes it, as .csv, .csv.gz or .parquet
stations.py polars|duckdb FILE      prints the time of one query, after a warm-up. Nothing is written.
"""

import json
import sys
import time
from collections.abc import Callable

import duckdb
import numpy as np
import polars as pl


def write(file: str, rows: int, keys: int) -> None:
    rng = np.random.default_rng(0)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyzéø"), (keys, 13)).view("U13").ravel()
    stems = pl.Series(letters).str.head(pl.Series(rng.integers(2, 14, keys)))
    names = stems + pl.Series(np.arange(keys)).cast(pl.String)
    which = rng.integers(keys, size=rows)
    temperatures = (which % 30 + rng.normal(0, 10, rows)).round(1)
    frame = pl.DataFrame({"station": names.gather(which), "temperature": temperatures})
    if file.endswith(".parquet"):
        frame.write_parquet(file)
    elif file.endswith(".gz"):
        frame.write_csv(file, float_precision=1, compression="gzip")
    else:
        frame.write_csv(file, float_precision=1)


def with_polars(file: str) -> int:
    t = pl.col("temperature")
    table = pl.scan_parquet(file) if file.endswith(".parquet") else pl.scan_csv(file)
    query = table.group_by("station").agg(count=t.count(), min=t.min(), mean=t.mean(), max=t.max())
    return query.sort("station").collect(engine="streaming").height


def with_duckdb(file: str) -> int:
    query = """select station, count(temperature), min(temperature), avg(temperature),
               max(temperature) from stations group by station order by station"""
    table = duckdb.read_parquet(file) if file.endswith(".parquet") else duckdb.read_csv(file)
    return int(table.query("stations", query).to_arrow_table().num_rows)


def seconds(run: Callable[[str], int], file: str) -> float:
    run(file)
    start = time.perf_counter()
    run(file)
    return time.perf_counter() - start


def main() -> None:
    verb, file, *sizes = sys.argv[1:]
    if verb == "write":
        write(file, int(sizes[0]), int(sizes[1]))
    else:
        duckdb.execute("set autoinstall_known_extensions = false")
        run = {"polars": with_polars, "duckdb": with_duckdb}[verb]
        print(json.dumps({"seconds": seconds(run, file)}))


if __name__ == "__main__":
    main()
