"""Each aggregator gives what NumPy does, on every backend."""

import functools
import math
import pickle

import mithra
import numpy as np
import pytest

RNG = np.random.default_rng(0)
X, Y, KEY = RNG.normal(size=3001), RNG.uniform(size=3001), RNG.integers(0, 5, 3001)


def run(source, *aggregators):
    job = mithra.Job(source).aggregate(*aggregators)
    found = job.run(mithra.Cpu(threads=3))
    for other in job.run(mithra.Serial()), pickle.loads(pickle.dumps(job)).run():
        assert pickle.dumps(other) == pickle.dumps(found)
    return found


def test_statistics_of_one_column():
    found = run(
        X, {"n": mithra.Count(), "sum": mithra.Sum(), "rest": [mithra.Mean(), mithra.Moments()]}
    )
    mean, moments = found["rest"]
    assert (found["n"], moments.count) == (3001, 3001)
    expected = [math.fsum(X), X.mean(), X.mean(), X.var(ddof=1), X.std(ddof=1) / 3001**0.5]
    assert [found["sum"], mean, moments.mean, moments.variance, moments.stderr] == pytest.approx(
        expected, rel=1e-12
    )


def test_order_statistics():
    least, most, top, median = run(
        X, mithra.Min(), mithra.Max(), mithra.TopK(3), mithra.Quantiles(0.5)
    )
    assert (least, most) == (mithra.Ranked(X.min(), X.argmin()), mithra.Ranked(X.max(), X.argmax()))
    assert top == mithra.Ranked(np.sort(X)[:-4:-1], X.argsort()[:-4:-1])
    assert median == np.median(X)
    assert list(run(X, mithra.Quantiles())) == list(np.quantile(X, [0, 0.25, 0.5, 0.75, 1]))


def test_histograms():
    even, uneven = run(X, mithra.Histogram(8, (-2, 2)), mithra.Histogram([-1, 0, 5]))
    assert list(even.counts) == list(np.histogram(X, 8, (-2, 2))[0])
    assert (even.below, even.above) == (sum(X < -2), sum(X > 2))
    assert list(uneven.counts) == list(np.histogram(X, [-1, 0, 5])[0])
    weighted = run([X, Y], mithra.Histogram(4, (-2, 2), weighted=True))
    assert weighted.sums == pytest.approx(np.histogram(X, 4, (-2, 2), weights=Y)[0])


def test_covariance():
    found = run([X, X + Y], mithra.Covariance())
    assert found.covariance == pytest.approx(np.cov(X, X + Y))
    assert found.correlation == pytest.approx(np.corrcoef(X, X + Y))


def test_integers_are_exact():
    large = np.array([2**62 + 1, -(2**62), 2**62 + 3, 5 - 2**62])
    total, most, mean = run(large, mithra.Sum(), mithra.Max(), mithra.Mean())
    assert (total, most.value, mean) == (9, 2**62 + 3, 0.0)
    assert run(X > 0, mithra.Sum()) == sum(X > 0) and run(range(5, 9), mithra.Sum()) == 26
    with pytest.raises(OverflowError):
        run(np.abs(large), mithra.Sum())


def test_several_outputs_keep_their_shape():
    assert run({"x": X, "key": KEY}, mithra.Max(), mithra.At("key", mithra.Sum())) == (
        {"x": mithra.Ranked(X.max(), X.argmax()), "key": mithra.Ranked(4, KEY.argmax())},
        KEY.sum(),
    )
    job = mithra.Job(X).apply(lambda k, x: x * np.array([[1, 2, 3], [4, 5, 6]]))
    each, moments, row = job.aggregate(
        mithra.Collect(), mithra.Moments(), mithra.At(1, mithra.Min())
    ).run()
    assert np.array_equal(each, X[:, None, None] * [[1, 2, 3], [4, 5, 6]])
    assert moments.mean == pytest.approx(each.mean(0))
    assert list(row.value) == list(each[:, 1].min(0))


def test_groups():
    groups = run([KEY - 2, X], mithra.ByKey((mithra.Count(), mithra.Moments())))
    assert list(groups.keys) == [-2, -1, 0, 1, 2]
    assert list(groups.values[0]) == list(np.bincount(KEY))
    assert groups.values[1].mean == pytest.approx([X[KEY == key].mean() for key in range(5)])
    lists = run([X > 0, Y], mithra.ByKey(mithra.Collect()))
    assert [list(own) for own in lists.values] == [list(Y[X <= 0]), list(Y[X > 0])]
    sums = run([KEY, X, Y], mithra.ExactSums(5, 10.0)).sums
    assert sums[3] == pytest.approx([math.fsum(X[KEY == 3]), math.fsum(Y[KEY == 3])], rel=1e-15)


def test_no_items():
    all_of = mithra.Sum(), mithra.Min(), mithra.Moments(), mithra.Collect(), mithra.Covariance()
    total, least, moments, values, covariance = run(np.array([]), *all_of)
    assert (total, least, moments.count, len(values), covariance.count) == (0, None, 0, 0, 0)
    assert math.isnan(moments.mean)


def test_a_traced_aggregator_keeps_the_order():
    def compose(first, then):
        return {"a": then["a"] * first["a"], "b": then["a"] * first["b"] + then["b"]}

    affine = mithra.Traced(lambda pair: {"a": pair[0], "b": pair[1]}, compose, associative=True)
    expected = functools.reduce(lambda x, pair: pair[0] * x + pair[1], zip(Y, X, strict=True), 0.0)
    assert run([Y, X], affine)["b"] == pytest.approx(expected, rel=1e-12)


def test_one_that_is_not_associative_is_a_left_fold():
    halve = lambda a, b: (a + b) / 2
    own = mithra.Traced(lambda x: x, halve, associative=False)
    assert run(X, own, mithra.Sum()) == (functools.reduce(halve, X), np.cumsum(X)[-1])
    with pytest.raises(mithra.InvalidInput, match="cannot be split"):
        mithra.Job(X).aggregate(own).run_part(range(5))


def test_a_checkpoint_of_columns_notices_one_changed_value(tmp_path):
    x, path = X.copy(), tmp_path / "job.ckpt"
    job = mithra.Job(x).aggregate(mithra.Moments())
    assert job.run(checkpoint=path) == job.run(checkpoint=path) == job.run()
    x[1234] += 1
    with pytest.raises(mithra.RefusedWork):
        job.run(checkpoint=path)
