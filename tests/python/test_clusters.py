"""Parts, process pools and Spark give the bits of one thread."""

import multiprocessing
import os
import pickle
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import mithra
import numpy as np
import pytest
from mithra import finance
from python_kernels import european, photon

X = np.random.default_rng(0).normal(size=20_011)
PEAK = mithra.Traced(lambda pair: pair[1], lambda a, b: np.maximum(a, b), associative=True)
JOBS = [
    mithra.Job(range(7, 100_010)).apply(european(vol=0.3)).aggregate(mithra.Moments()),
    mithra.Job(range(3001)).apply(photon).aggregate(mithra.Sum(), mithra.Tallies()),
    mithra.Job({"x": X, "unread": [None] * len(X)})
    .apply(lambda k, x: (k.int_index() % 3, x * k.normal()))
    .aggregate(mithra.Covariance(), mithra.Max(), PEAK),
    mithra.Job([X > 0, X]).aggregate(mithra.ByKey(mithra.Sum())),
    mithra.Job(range(0)).aggregate(mithra.Count()),
]


@pytest.fixture(scope="module", params=["spawn", "fork", "threads", "spark"])
def cluster(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param != "spark":
        with ProcessPoolExecutor(2, multiprocessing.get_context(request.param)) as pool:
            yield pool
    else:
        from pyspark.sql import SparkSession

        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        with builder.getOrCreate() as session:
            yield session


@pytest.mark.parametrize("job", JOBS)
def test_a_job_has_the_same_bits(cluster, job):
    assert job.run(cluster, shards=3) == job.run(mithra.Serial())


def test_an_estimate_and_a_price_have_the_same_bits(cluster):
    method = {"sequence": "sobol", "sensitivities": ["vol"], "paths": 50_000}
    assert mithra.estimate(european, **method, backend=cluster, shards=3) == mithra.estimate(
        european, **method
    )
    terms = finance.BlackScholes(100, 0.05, 0.2), finance.Asian("call", 100, 1, dates=4), 9001
    assert finance.price(*terms, greeks=True, backend=cluster, shards=2) == finance.price(
        *terms, greeks=True
    )


def test_the_first_failed_item_is_raised_with_its_type(cluster):
    job = mithra.Job(range(4000)).apply(lambda k: 1 // (k.int_index() % 1000 - 999))
    with pytest.raises(mithra.ItemError, match="item 999: an integer divisor"):
        job.aggregate(mithra.Sum()).run(cluster, shards=4)


def test_pickled_parts_merge_in_any_order_and_count_once():
    job, again = JOBS[0], lambda thing: pickle.loads(pickle.dumps(thing))
    cuts = range(60_000, 100_003), range(50_001), range(40_000, 60_000)
    parts = [again(again(job).run_part(cut)) for cut in cuts]
    assert job.output(job.merge(*parts)) == job.run()
    some = job.merge(*parts[:2])
    assert (some.done, some.gaps(100_003)) == (90_004, [range(50_001, 60_000)])
    assert job.output_so_far(some).count == 90_004
    with ThreadPoolExecutor(2) as pool:
        assert job.run(resume=some) == job.run(pool, resume=some) == job.run()
    with pytest.raises(mithra.RefusedWork, match="50001..60000"):
        job.output(some)
    other = mithra.Job(range(7, 100_010)).apply(european).aggregate(mithra.Moments())
    with pytest.raises(mithra.RefusedWork, match="another job"):
        other.merge(*parts)


def test_work_that_an_earlier_version_stored_is_resumed(root, tmp_path):
    """The file has the first 100 items. Its states are stored by their places in a list."""
    path = shutil.copy(root / "tests/golden/v2/python.ckpt", tmp_path)
    assert every_aggregator(300).run(checkpoint=path) == every_aggregator(300).run()
    with pytest.raises(mithra.InvalidInput, match="done up to position 100"):
        every_aggregator(99).run(checkpoint=shutil.copy(root / "tests/golden/v2/python.ckpt", path))


def every_aggregator(items):
    def kernel(k):
        k.tally("seen", 2).add(0)
        return k.int_index() % 3, k.uniform()

    plain = (
        mithra.Count,
        mithra.Tallies,
        mithra.Sum,
        mithra.Mean,
        mithra.Moments,
        mithra.Min,
        mithra.Max,
        mithra.Covariance,
    )
    bins = [mithra.Histogram(2, (0, 3), weighted) for weighted in (False, True)]
    rest = (
        mithra.TopK(2),
        mithra.Quantiles(0.5),
        mithra.ExactSums(3, 1.0),
        mithra.ByKey(mithra.Collect()),
    )
    all_of = *(own() for own in plain), *bins, *rest, mithra.ByKey(mithra.Count()), PEAK
    return mithra.Job(range(items)).apply(kernel).aggregate(*all_of)
