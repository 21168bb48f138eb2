"""Arrays and frames as columns, in any layout."""

import subprocess

import mithra
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

X = np.arange(1.0, 101.0)


def collected(source, kernel=lambda k, x: x):
    return mithra.Job(source).apply(kernel).aggregate(mithra.Collect()).run()


class Stream:
    """Anything that speaks Arrow's protocol."""

    def __arrow_c_stream__(self, requested_schema=None):
        return pa.table({"x": X}).__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "source",
    [
        list(X),
        np.repeat(X, 3)[::3],
        X[::-1].copy()[::-1],
        np.frombuffer(X.tobytes()),
        np.frombuffer(b"." + X.tobytes(), offset=1),
        np.column_stack([X, -X])[:, :1],
        np.rec.fromarrays([X.astype("u1"), X], names="y,x"),
        np.ma.masked_array(X),
        *(
            X.astype(kind)
            for kind in [
                "f2",
                "f4",
                "g",
                "i1",
                "i2",
                "i4",
                "i8",
                "u1",
                "u4",
                "u8",
                ">f8",
                ">f4",
                ">i4",
                ">i8",
                ">u8",
            ]
        ),
        pd.Series(X, index=X[::-1]),
        pd.DataFrame({"name": "text", "x": X}),
        pd.DataFrame({"x": X}, dtype="Int64"),
        pd.DataFrame({"x": X}, dtype="double[pyarrow]"),
        pd.DataFrame({"x": pd.Categorical(X[::-1])}).iloc[::-1],
        pl.DataFrame({"gone": [None] * 100, "x": X}),
        pl.concat([pl.Series(X[:7]), pl.Series(X[7:])], rechunk=False),
        pa.table({"x": pa.chunked_array([X[:7], X[7:]])}),
        pa.record_batch({"x": pa.array([None, *X])[1:]}),
        pa.array(X).dictionary_encode(),
        Stream(),
    ],
    ids=lambda source: f"{type(source).__name__}-{getattr(source, 'dtype', '')}",
)
def test_any_layout_gives_the_same_numbers(source):
    assert list(collected(source)) == list(X)


def test_each_column_of_a_matrix_is_an_argument():
    assert list(collected(np.column_stack([X, -X]), lambda k, _, y: y)) == list(-X)


def test_a_null_among_a_dictionarys_values_is_refused():
    with pytest.raises(mithra.InvalidInput, match="row 1"):
        collected(pa.table({"x": pa.DictionaryArray.from_arrays([0, 1], pa.array([1.0, None]))}))


def test_a_column_keeps_its_type():
    table = {"id": np.array([2**62 + 1]), "flag": np.array([True]), "x": np.float32([0.1])}
    found = collected(table, lambda k, x, id, flag: (id + 1, ~flag, x, k.column("id") % 2))
    assert [own.item() for own in found] == [2**62 + 2, False, float(np.float32(0.1)), 1]


def test_one_kernel_serves_columns_of_other_types():
    half = mithra.kernel(lambda k, x: x // 2)
    assert [collected(x, half).dtype.kind for x in ([3], [3.0], [3])] == ["i", "f", "i"]


def test_a_run_sees_the_array_as_it_is_then():
    x = np.ones(6, ">f8")
    job = mithra.Job(x).aggregate(mithra.Sum())
    assert job.run() == 6
    x[0] = 5
    assert job.run() == 10


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1.0, None, None]),
        pd.Series([1, None, None], dtype="Int64"),
        pl.Series([1, None, None]),
        pa.array([1.0, None, None]),
        pa.chunked_array([[1], [None, None]], pa.int8()),
        np.ma.masked_array([1, 2, 3], [0, 1, 1]),
    ],
)
def test_nulls_are_refused_with_their_place(column):
    with pytest.raises(mithra.InvalidInput, match="column 'x' is missing in 2 .* row 1; .*nulls"):
        collected({"x": column})


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"x": [1.0, None]}, "no None"),
        ({"x": ["1.5"]}, "floats, integers or booleans"),
        ({"x": np.array([1j])}, "complex128"),
        (pd.DataFrame({"x": pd.to_datetime(["2027-01-01"])}), "datetime64"),
        (np.array([2**63], np.uint64), "below 2"),
        ({"x": [1], "y": [1, 2]}, "length of column 'y' is 2"),
        ({"y": [1]}, r"'x'; the source must have it once, and has \['y'\]"),
        ([[1, 2], [3, 4]], "one axis"),
        (np.ones((2, 2, 2)), "one axis"),
        (iter([1]), "must be a range, an array"),
    ],
)
def test_what_is_no_column_is_refused(source, words):
    with pytest.raises(mithra.InvalidInput, match=words):
        collected(source)


@pytest.mark.parametrize(
    "source",
    ["x", "pd.DataFrame({'x': x}, copy=False)", "pl.DataFrame({'x': x})", "pa.table({'x': x})"],
)
def test_a_contiguous_column_is_not_copied(script, source):
    program = script(f"""
        import re, pandas as pd, polars as pl, pyarrow as pa
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        x = np.ones(25_000_000)
        source = {source}
        before = peak()
        assert mithra.Job(source).apply(lambda k, x: 2 * x).aggregate(mithra.Sum()).run() == 5e7
        print(peak() - before)
    """)
    assert int(subprocess.check_output(program)) < 20_000
