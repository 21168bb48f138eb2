"""Python gives what the Rust programs give, to the last bit."""

import os
import subprocess

import mithra
import numpy as np
import pandas as pd
import pytest
from mithra import finance, mining
from python_kernels import european, local_vol, photon


def test_the_readmes_job_has_its_pinned_mean(root):
    job = mithra.Job(range(100_000)).apply(european).aggregate(mithra.Moments())
    pinned = float((root / "tests/golden/kernels/readme_mean.txt").read_text())
    assert job.run(mithra.Cpu(threads=2)).mean == job.run(mithra.Serial()).mean == pinned


def test_photons(rust):
    [theirs] = rust("photons", "--paths", 20_000, "--seed", 3)
    ours = mithra.estimate(photon, 20_000, seed=3)
    assert list(ours.mean) == [theirs["reflected"], theirs["transmitted"]]
    assert ours[1].stderr == theirs["transmitted_stderr"]
    assert list(ours.tallies["absorbed"].mean) == theirs["absorbed"]


@pytest.mark.parametrize("precision", ["f64", "f32"])
def test_local_volatility_vegas(rust, precision):
    flags = "--vegas", "--paths", 3000, "--precision", precision
    [theirs] = rust("local_vol", "tests/reference/local_vol_surface.csv", *flags)
    ours = mithra.estimate(local_vol, 3000, gradient=True, precision=precision)
    assert (ours.mean, ours.gradient["spot"].mean) == (theirs["price"], theirs["delta"])
    assert ours.gradient["vol"].mean.tolist() == theirs["vegas"]
    assert ours.gradient["vol"].stderr.tolist() == theirs["vegas_stderr"]


def test_a_kernel_that_rust_stored_runs_here_and_is_stored_alike(root):
    text = (root / "tests/golden/kernels/v1.json").read_text()
    stored = mithra.Kernel.from_json(text)
    assert mithra.Kernel.from_json(stored.to_json()).listing() == stored.listing()
    again = mithra.Kernel.from_json(european(vol=0.3).with_seed(5).to_json())
    assert again(rate=0.01).evaluate(7) == european(vol=0.3, rate=0.01).with_seed(5).evaluate(7)


def test_a_dated_book(rust, root):
    files = "docs/book/trades.csv", "--market", "docs/book/market.toml"
    *theirs, their_total = rust("book", *files, "--paths", 8192, "--greeks", "--total")
    trades, market = pd.read_csv(root / files[0]), finance.MarketData(root / files[2])
    ours, total = finance.price_book(trades, market, paths=8192, greeks=True, total=True)
    assert list(ours.price.dropna()) == [trade["price"] for trade in theirs]
    assert list(ours.delta) == list(np.hstack([trade["delta"] for trade in theirs]))
    assert (total.price[0], total.stderr[0]) == (their_total["price"], their_total["stderr"])
    assert list(total.underlying) == ["", "ACME", "BOLT"]
    assert list(total.delta[1:]) == their_total["delta"]
    assert total["volatility_risks flat"][2] == their_total["volatility_risks"][1][0]


@pytest.mark.parametrize("family", ["european", "american", "heston"])
def test_products_in_code_are_those_of_a_book(rust, root, family):
    path = root / f"tests/reference/{family}.csv"
    theirs = rust("book", path, "--product", family, "--paths", 2048)
    for row, expected in list(zip(pd.read_csv(path).itertuples(), theirs, strict=True))[:3]:
        asset, terms = (row.spot, row.rate), (row.kind, row.strike, row.expiry)
        if family == "heston":
            variance = row.v0, row.kappa, row.theta, row.xi, row.rho
            model = finance.Heston(*asset, *variance, dividend=row.dividend)
        else:
            model = finance.BlackScholes(*asset, row.volatility, dividend=row.dividend)
        product = finance.European(*terms)
        if family == "american":
            product = finance.American(*terms, dates=row.exercise_dates)
        assert finance.price(model, product, 2048).mean == expected["price"]


def test_fits(rust, root):
    path = root / "tests/reference/iris_points.csv"
    points = pd.read_csv(path).select_dtypes("number")
    [theirs] = rust("kmeans", path, "--k", 3, "--seed", 4)
    assert (
        mining.KMeans(3, random_state=4).fit(points).cluster_centers_.tolist() == theirs["centres"]
    )
    assert mining.MDS().fit(points).stress_ == rust("mds", path)[0]["raw_stress"]
    assert mining.GTM().fit(points).log_likelihood_ == rust("gtm", path)[0]["log_likelihood"]


def test_an_emulated_gpu_gives_the_cpus_bits(root, script):
    program = script("""
        kernel = mithra.kernel(lambda k, x: np.exp(k.normal()) * x)
        own = mithra.Traced(lambda x: x * x, np.maximum, associative=True)
        job = mithra.Job(np.arange(3000.0)).apply(kernel).aggregate(mithra.Moments(), own)
        assert mithra.Cuda().devices
        assert job.run(mithra.Cuda()) == job.run(mithra.Hybrid()) == job.run(mithra.Serial())
        assert mithra.estimate(lambda k: k.normal(), 3000, backend=mithra.Cuda()).backend == "cuda"
    """)
    subprocess.run([root / "scripts/with-emulator", *program], check=True)


def test_without_a_gpu_only_cuda_is_refused(script):
    program = script("""
        assert mithra.estimate(lambda k: k.normal(), 10**7).backend == "cpu"
        mithra.Cuda()
    """)
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(program, env=hidden, capture_output=True, text=True, check=False)
    assert "BackendError: backend cuda" in done.stderr
