"""Parquet, Arrow and zstd as pyarrow and Polars write them, through the examples."""

import csv
import datetime
import decimal
import io
import json
import math
import random
import tempfile
import unittest
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from polars.testing import assert_frame_equal
from programs import EXAMPLES, attempt, run

GROUP = (EXAMPLES / "group", "--by=station", "--value=temperature")


def stations(count):
    rng = random.Random(0)
    names = [None, "a name that is too long to be held in place", "two\nlines", 'é, "quoted"']
    names += [f"s{n}" for n in range(300)]
    return pa.table(
        {
            "nested": [
                {"a": [n, n], "b": "text that is long enough for a buffer"} for n in range(count)
            ],
            "temperature": [rng.gauss(0, 9) if rng.random() > 0.1 else None for _ in range(count)],
            "station": rng.choices(names, k=count),
        }
    )


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def write_arrow(table, path, kind=pa.ipc.new_file, **options):
    with kind(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=7001)


class Formats(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_refused(self, message, *command):
        done = attempt(*command)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        self.assertRegex(done.stderr, message)

    def test_one_table_has_the_same_bits_in_every_format(self):
        table, at = stations(20_000), self.folder.joinpath
        frame = pl.from_arrow(table)
        coded = table.set_column(2, "station", table["station"].dictionary_encode())
        frame.drop("nested").write_csv(at("plain.csv"))
        text = at("plain.csv").read_bytes()
        at("frames.zst").write_bytes(zstd(text[:999]) + zstd(text[999:]))
        frame.write_parquet(at("polars.parquet"), row_group_size=3333)
        frame.write_ipc(at("views.arrow"), compression="zstd")
        frame.cast({"station": pl.Categorical}).write_ipc(at("categories.feather"))
        write_arrow(coded, at("coded.arrow"), compression="lz4")
        both = coded.set_column(1, "temperature", table["temperature"].dictionary_encode())
        write_arrow(both, at("stream.arrows"), pa.ipc.new_stream)
        pq.write_table(coded, at("coded.parquet"), data_page_version="2.0", data_page_size=2000)
        for codec in "none", "snappy", "gzip", "brotli", "lz4":
            pq.write_table(table, at(f"{codec}.parquet"), compression=codec, use_dictionary=False)
        at("parts").mkdir()
        pq.write_table(table[:0], at("parts/0.parquet"))
        pq.write_table(table[:5].select([2, 1]), at("parts/1.parquet"))
        frame[5:9000].drop("nested").write_csv(at("parts/2.csv"))
        write_arrow(table[9000:], at("parts/3.arrow"))

        whole = run(*GROUP, at("plain.csv"), "--backend=serial")
        values = {}
        for key, value in frame.select("station", "temperature").iter_rows():
            values.setdefault(key or "", []).extend([value] * (value is not None))
        rows = list(csv.reader(io.StringIO(whole)))[1:]
        self.assertEqual([row[0] for row in rows], sorted(values))
        for key, count, least, mean, most in rows:
            own = values[key]
            self.assertEqual(
                (int(count), float(least), float(most)), (len(own), min(own), max(own))
            )
            self.assertAlmostEqual(float(mean), math.fsum(own) / len(own), delta=1e-13)
        for path in sorted(self.folder.iterdir()):
            with self.subTest(path.name):
                self.assertEqual(run(*GROUP, path, "--threads=3"), whole)

    def test_folders_of_a_partitioned_table_are_columns(self):
        table = stations(9000).drop(["nested"])
        table = table.append_column("year", [[2026 + n % 2 for n in range(9000)]])
        table = table.filter(
            pc.field("station").is_null() | ~pc.match_like(pc.field("station"), "s%")
        )
        pq.write_table(table, whole := self.folder / "whole.parquet")
        # A column in the file counts before a folder of its name.
        for form in "parquet", "arrow":
            parts = self.folder / "temperature=5" / form
            by = {"partitioning": ["station", "year"], "partitioning_flavor": "hive"}
            ds.write_dataset(table, parts, format=form, **by)
            for flags in [], ["--by=year"], ["--value=year"]:
                found, expected = (
                    pl.read_csv(run(*GROUP, path, *flags).encode()) for path in (parts, whole)
                )
                assert_frame_equal(found, expected, rel_tol=1e-12, abs_tol=0)

    def test_keys_and_values_of_other_types_are_read_as_their_text_is(self):
        path, day = self.folder / "t.parquet", datetime.datetime(2027, 3, 24, 9, 30)
        for key, text in [
            (pa.array([-7], pa.int8()), "-7"),
            (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
            (pa.array([True]), "true"),
            (pa.array([day.date()]), "2027-03-24"),
            (pa.array([day], pa.timestamp("ms", "UTC")), "2027-03-24 09:30:00+00:00"),
            (pa.array([b"bytes"]), "bytes"),
            (pa.array([None]), ""),
        ]:
            value = pa.array([decimal.Decimal("1.180")], pa.decimal128(30, 3))
            pq.write_table(pa.table({"station": key, "temperature": value}), path)
            self.assertEqual(run(*GROUP, path).splitlines()[1], f"{text},1,1.18,1.18,1.18")

    def test_decimal_mark_holds_for_numbers_that_are_stored_as_text(self):
        path, exact = self.folder / "t.parquet", pa.array([decimal.Decimal("1.250")] * 2)
        table = pa.table({"station": ["a", "a"], "temperature": ["1,5", "1.250"], "exact": exact})
        for coded in True, False:
            pq.write_table(table, path, use_dictionary=coded)
            self.assertIn("a,2,1.5,625.75,1250.0", run(*GROUP, path, "--decimal=comma"))
        self.assertIn("a,2,1.25,", run(*GROUP, path, "--decimal=comma", "--value=exact"))
        fit = (EXAMPLES / "kmeans", path, "--k=1", "--decimal=comma")
        self.assert_refused("store its columns as numbers", *fit)

    def test_results_are_parquet_and_zstd_that_others_read(self):
        path, out = self.folder / "t.csv", self.folder / "out.parquet"
        path.write_text("station,temperature\n=a,1\nb,\n=a,2.5\n")
        run(*GROUP, path, "--output", out)
        self.assertEqual(
            [tuple(row.values()) for row in pq.read_table(out).to_pylist()],
            [("=a", 2, 1.0, 1.75, 2.5), ("b", 0, None, None, None)],
        )
        run(*GROUP, path, "--output", packed := self.folder / "out.csv.zst")
        self.assertEqual(pa.input_stream(packed).read().decode(), run(*GROUP, path))

    def test_bad_or_damaged_file_is_refused_with_its_place(self):
        table, path = stations(3000), self.folder / "t"
        pq.write_table(table.slice(0, 3).set_column(1, "temperature", [["1", "2", "x"]]), path)
        self.assert_refused('t: row 3, column "temperature": the cell is "x"', *GROUP, path)
        self.assert_refused('column "nested" is of the type Struct', *GROUP, path, "--by=nested")
        self.assert_refused('no column "city"; its columns are "nested"', *GROUP, path, "--by=city")
        rng = random.Random(0)
        for write in (
            lambda: pq.write_table(table.drop(["nested"]), path, write_page_checksum=True),
            lambda: write_arrow(table, path),
            lambda: write_arrow(table, path, pa.ipc.new_stream),
            lambda: path.write_bytes(
                zstd(pl.from_arrow(table).drop("nested").write_csv().encode())
            ),
        ):
            write()
            whole = path.read_bytes()
            for cut in 8, len(whole) // 2:
                path.write_bytes(whole[:-cut])
                self.assert_refused("truncated", *GROUP, path)
            for _ in range(20):
                place = rng.choice([rng.randrange(8, 900), -rng.randrange(12, 900)])
                path.write_bytes(whole[:place] + b"\xff\x7f" + whole[place + 2 :])
                self.assertIn(attempt(*GROUP, path).returncode, (0, 1))

    def test_fits_and_word_count_take_these_formats_too(self):
        rng, at = random.Random(0), self.folder.joinpath
        points = [[rng.random() for _ in range(3)] for _ in range(400)]
        frame = pl.DataFrame(points, schema=["x", "y", "z"], orient="row")
        frame = frame.with_columns(name=pl.format("={}", pl.int_range(400)))
        frame.write_csv(at("p.csv"))
        frame[:150].write_parquet(at("a.parquet"))
        frame[150:].select("z", "name", "x", "y").write_ipc(at("b.arrow"))
        frame.select("name", vector=pl.concat_list("x", "y", "z")).write_parquet(at("v.parquet"))
        at("p.zst").write_bytes(zstd(at("p.csv").read_bytes()))

        def fit(program, *flags):
            result = run(EXAMPLES / program, *flags, "--json", "--output", at("out.parquet"))
            varying = {"seconds": 0, "input": ""}
            return json.loads(result) | varying, pq.read_table(at("out.parquet")).to_pylist()

        for command in ("kmeans", "--k=3"), ("mds", "--steps=3"), ("gtm", "--max-rounds=2"):
            expected = fit(*command, at("p.csv"))
            self.assertEqual(expected[1][7]["label"], "=7")
            for inputs in ["a.parquet", "b.arrow"], ["[ab].*"], ["v.parquet"], ["p.zst"]:
                self.assertEqual(fit(*command, *map(at, inputs)), expected)
        words = EXAMPLES / "word_count"
        self.assertEqual(run(words, at("p.zst")), run(words, at("p.csv")))
