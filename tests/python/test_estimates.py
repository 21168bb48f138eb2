"""Methods, goals, derivatives, warnings and checkpoints."""

import math
import pickle

import mithra
import numpy as np
import pytest
from python_kernels import european
from scipy import stats

D1 = 0.35
PRICE = 100 * stats.norm.cdf(D1) - 100 * math.exp(-0.05) * stats.norm.cdf(D1 - 0.2)
VEGA = 100 * stats.norm.pdf(D1)


def near(found, expected):
    return np.all(np.abs(found.mean - expected) <= 4 * found.stderr + 1e-12)


@pytest.mark.parametrize(
    ("method", "most"),
    [
        ({}, 0.06),
        ({"antithetic": True}, 0.045),
        ({"precision": np.float32}, 0.06),
        ({"sequence": "sobol"}, 0.003),
        ({"sequence": "niederreiter", "moro": True, "replicates": 32}, 0.003),
    ],
)
def test_each_method_finds_black_and_scholes(method, most):
    found = mithra.estimate(european, 2**16, sensitivities=["vol"], **method)
    assert near(found, PRICE) and near(found.sensitivities["vol"], VEGA)
    assert found.stderr < most
    assert found.interval[0] < found.mean - 1.9 * found.stderr
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_tolerance_is_met():
    assert 0.04 < mithra.estimate(european, tolerance=0.05).half_width <= 0.05
    assert 0.08 < mithra.estimate(european, relative_tolerance=0.01).half_width <= 0.105


@pytest.mark.parametrize(
    ("kernel", "method", "words"),
    [
        (lambda k: k.normal() > 4, {}, "cannot be trusted"),
        (european, {"tolerance": 1e-9}, "tolerance was not met"),
        (european, {"sequence": "sobol", "scrambled": False}, "no standard error"),
    ],
)
def test_a_doubt_is_a_warning_at_the_callers_line(kernel, method, words):
    with pytest.warns(mithra.EstimateWarning, match=words) as caught:
        found = mithra.estimate(kernel, 4096, **method)
    assert caught[0].filename == __file__
    assert words in found.warnings[0] and words in repr(found)


def test_a_shift_samples_a_rare_event():
    assert near(mithra.estimate(lambda k: k.normal() > 6, 10**5, shift=[6]), stats.norm.sf(6))


def test_a_control_takes_out_noise():
    def kernel(k):
        z = k.normal()
        return np.exp(0.1 * z), z

    found = mithra.estimate(kernel, 10**4, controls=True)
    assert near(found, math.exp(0.005)) and found.stderr < 1e-4


def test_outputs_keep_their_shape():
    def kernel(k):
        u = k.uniform()
        return {"mean": u, "powers": u ** np.array([[2, 3], [4, 5]])}

    found = mithra.estimate(kernel, 10**4)
    assert near(found["mean"], 0.5) and near(found["powers"], 1 / np.array([[3, 4], [5, 6]]))
    assert found.mean.shape == (5,)
    assert mithra.estimate(lambda k: k.uniform(size=(2, 1)), 10**4).mean.shape == (2, 1)


def test_a_gradient_has_the_shape_of_its_parameter():
    weights = np.arange(6.0).reshape(2, 3)

    def kernel(k, w=weights, unused=(1.0, 2.0), scale=2.0):
        return scale * w[k.integer(0, 2), k.integer(0, 3)] ** 2

    found = mithra.estimate(kernel, 10**5, gradient=True)
    assert near(found.gradient["w"], 4 * weights / 6) and near(found.gradient["scale"], 55 / 6)
    assert list(found.gradient["unused"].mean) == [0, 0]
    assert isinstance(found.gradient["scale"].mean, float)
    assert (
        mithra.estimate(kernel, 10**5, sensitivities="w").sensitivities["w"] == found.gradient["w"]
    )


def test_a_jump_is_refused_and_a_bump_serves():
    digital = mithra.kernel(lambda k, level=1.0: k.normal() > level)
    with pytest.raises(mithra.DiscontinuityError, match="test_estimates.py"):
        mithra.estimate(digital, sensitivities=["level"])
    wanted = [mithra.Sensitivity("level", second, 0.1) for second in (False, True)]
    found = mithra.estimate(digital, sensitivities=wanted).sensitivities
    up, at, down = stats.norm.sf([1.1, 1.0, 0.9])
    assert near(found["level"], (up - down) / 0.2) and near(
        found["level^2"], (up + down - 2 * at) * 100
    )


def test_a_simulation_goes_further_to_the_same_bits():
    simulation = mithra.Simulation(european, sequence="sobol")
    simulation.run(2**14)
    assert simulation.run(2**16) == mithra.estimate(european, 2**16, sequence="sobol")


def test_a_checkpoint_is_resumed_by_its_own_run_alone(tmp_path):
    path = tmp_path / "run.ckpt"
    mithra.estimate(european, 5000, checkpoint=path)
    with pytest.raises(mithra.InvalidInput, match="at least the 5000"):
        mithra.estimate(european, 10, checkpoint=path)
    assert mithra.estimate(european, 9000, checkpoint=path) == mithra.estimate(european, 9000)
    with pytest.raises(mithra.RefusedWork, match="another job"):
        mithra.estimate(european(vol=0.3), 9000, checkpoint=path)
    with pytest.raises(OSError, match="checkpoint"):
        mithra.estimate(european, checkpoint=tmp_path / "no" / "folder")


def test_multilevel_finds_the_limit_of_eulers_scheme():
    def level(number):
        dt = 0.5**number

        def kernel(k):
            grow = lambda x, dt, dw: x * (1 + dt + 0.2 * dw)

            def step(state, _):
                a, b = k.normal(size=2) * math.sqrt(dt)
                return grow(grow(state[0], dt, a), dt, b), grow(state[1], 2 * dt, a + b)

            if number == 0:
                return grow(1.0, dt, k.normal())
            return np.subtract(*k.repeat(2**number // 2, (1.0, 1.0), step))

        return mithra.kernel(kernel)

    found = mithra.multilevel(level, tolerance=0.01)
    assert found.mean == pytest.approx(math.e, abs=0.01) and len(found.levels) > 5


def test_tail_risk_of_a_normal():
    found, level = mithra.tail_risk(lambda k: k.normal(), 0.99), stats.norm.ppf(0.99)
    assert found.value_at_risk == pytest.approx(level, abs=0.015)
    assert near(found.expected_shortfall, stats.norm.pdf(level) / 0.01)


def test_a_correlation_may_be_a_parameter():
    product = lambda k, rho=0.6: k.correlated([[1, rho], [rho, 1]]).prod()
    found = mithra.estimate(product, sensitivities="rho")
    slope = found.sensitivities["rho"]
    assert abs(found.mean - 0.6) < 4 * found.stderr and abs(slope.mean - 1) < 4 * slope.stderr
    with pytest.raises(mithra.ItemError, match="positive definite"):
        mithra.estimate(mithra.kernel(product)(rho=1.5))


def test_what_a_gradient_leaves_out_is_listed():
    found = mithra.estimate(lambda k, a=1.0, b=2.0: a * k.fixed(b) * k.normal(), gradient=True)
    assert (list(found.gradient), list(found.missing)) == (["a"], ["b"])
