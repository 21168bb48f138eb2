"""Operators and NumPy's functions on traced values give what NumPy gives on plain ones."""

import itertools

import mithra
import numpy as np
import pytest
from scipy import special

SIZES = [
    0.0,
    1e-300,
    1e-9,
    0.1,
    0.5,
    0.999,
    1.0,
    1.5,
    2.0,
    2.5,
    3.0,
    8.0,
    27.0,
    700.0,
    1e3,
    2.0**29,
]
FLOATS = np.array([*SIZES, *np.negative(SIZES), np.inf, -np.inf, np.nan])
INTEGERS = np.array([0, 1, 2, 3, 7, 63, 2**40 + 1, 2**63 - 1, -1, -2, -7, -(2**62)])

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def both(function, values, arity):
    columns = [np.array(own) for own in zip(*itertools.product(values, repeat=arity), strict=True)]
    kernel = lambda k: function(*(k.column(i) for i in range(arity)))
    return mithra.Job(columns).apply(kernel).aggregate(mithra.Collect()).run(), function(*columns)


EXACT = """add subtract multiply divide negative positive absolute fabs sqrt square reciprocal floor
ceil trunc rint sign signbit copysign maximum minimum fmax fmin isnan isinf isfinite less less_equal
greater greater_equal equal not_equal logical_and logical_or logical_xor logical_not heaviside"""
CLOSE = """exp exp2 expm1 log log2 log10 log1p logaddexp cbrt hypot power float_power sin cos tan
arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg"""
OF_INTEGERS = """add subtract multiply negative absolute square maximum minimum sign less equal
greater_equal bitwise_and bitwise_or bitwise_xor invert left_shift right_shift bitwise_count
floor"""


@pytest.mark.parametrize("name", EXACT.split())
def test_exact_ufunc(name):
    ufunc = getattr(np, name)
    np.testing.assert_array_equal(*both(ufunc, FLOATS, ufunc.nin), strict=True)


@pytest.mark.parametrize("name", CLOSE.split())
def test_rounded_ufunc(name):
    ufunc = getattr(np, name)
    # Its two terms cancel near 0, in NumPy too.
    floor = 2e-16 if name == "logaddexp" else 0
    np.testing.assert_allclose(*both(ufunc, FLOATS, ufunc.nin), rtol=2e-15, atol=floor)


@pytest.mark.parametrize("name", ["erf", "erfc", "ndtr", "ndtri", "gammaln", "expit"])
def test_ufunc_of_scipy(name):
    values = [-20.0, -2.5, -0.1, 1e-9, 0.3, 0.9, 4.0, 20.0]
    np.testing.assert_allclose(*both(getattr(special, name), values, 1), rtol=1e-13)


@pytest.mark.parametrize("name", OF_INTEGERS.split())
def test_ufunc_of_integers(name):
    ours, theirs = both(getattr(np, name), INTEGERS, getattr(np, name).nin)
    assert ours.dtype.kind == theirs.dtype.kind.replace("u", "i")
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("ufunc", [np.floor_divide, np.remainder, np.fmod])
@pytest.mark.parametrize("values", [INTEGERS[1:], [0.1, 1.0, 2.5, 7.0, 1e9, -0.1, -1.0, -7.0]])
def test_division_rounds_down(ufunc, values):
    np.testing.assert_array_equal(*both(ufunc, values, 2), strict=True)


def test_a_logarithm_is_whole_at_the_powers_of_its_base():
    assert list(both(np.log2, 2.0 ** np.arange(-1000, 1000), 1)[0]) == list(range(-1000, 1000))
    assert list(both(np.log10, [10.0**n for n in range(23)], 1)[0]) == list(range(23))


MATRIX = np.array([[1.0, 0.5, 0.0], [0.25, 2.0, -1.0], [0.0, 3.0, 1.0]])


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.where(a > b, a, 2),
        lambda a, b: np.where((a > 0) & ~(b > 0), 1, 0),
        lambda a, b: np.select([a < -1, a < b], [b, 2 * a], default=7.0),
        lambda a, b: np.clip(a, -1, 2) + np.clip(0.5, None, b),
        lambda a, b: np.round(a, 1) + np.round(a * 100, -1) + np.around(b),
        lambda a, b: np.interp(a, [-1.0, 0.0, 2.0], [2.0, 4.0, -8.0], right=9.0),
        lambda a, b: np.nan_to_num(np.log(a), nan=3.0),
        lambda a, b: np.isclose(a, b + 1e-9),
        lambda a, b: a**2 + a**-1 + abs(b) ** 0.5 + 2**b + b**7 + np.float32(0.5) * a,
        lambda a, b: a.astype(int) ** 3 // 2 + (a > b).astype(int) * 10 + 1,
        lambda a, b: 3 ** (abs(a) * 11).astype(int) + a.astype(int) ** abs(b).astype(int),
        lambda a, b: a.astype(int) / 2 + (a > b) * b + divmod(a, 2)[1],
        lambda a, b: np.where(~((a > 0) * (b < 1)), a, b) + (1e22 * a) % 7,
        lambda a, b: np.nan_to_num(np.round(n := a.astype(int) + 2**60, 2)) % 7 + np.zeros_like(n),
        lambda a, b: np.ones_like(a) + np.zeros_like(b) - -a,
    ],
)
def test_expression(function):
    ours, theirs = both(function, [-2.25, -0.5, 0.75, 1.0, 3.5], 2)
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, rtol=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        lambda v: np.maximum(MATRIX @ v - [1, 2, 3], 0),
        lambda v: np.cumsum(np.exp(v)[::-1]),
        lambda v: np.outer(v, v).max(axis=0) + np.dot(v, v) + np.min(v * MATRIX),
        lambda v: np.stack([v.mean(), v.std(), np.linalg.norm(v), v.prod()]),
        lambda v: np.concatenate([np.diff(v), np.maximum.accumulate(v), [1.0]]),
        lambda v: np.where(v > 0, v, np.arange(3)) * (v > 0).any() + np.all(v < 9),
        lambda v: np.log(np.array([v[0], v[2]])) * v[1] + v[0] * np.arange(2),
        lambda v: v.astype(int) + np.clip(v, 0, 1) + np.interp(v, [0, 1], [5, 6]),
        lambda v: np.sort(np.concatenate([v, -v, v[:1] / 2])) + np.median(v) + np.median(v[1:]),
        lambda v: np.sort(np.outer(v, v), axis=0)[v.argmax()] + np.argmin(v) + np.var(v),
        lambda v: np.linalg.cholesky(np.outer(v, v) + np.eye(3)) * np.count_nonzero(v > 0),
        lambda v: np.sum(v > 0) + np.cumsum(v > 0) + np.mean(v > 0),
        lambda v: v[(v[0] > 0).astype(int) * 2],
    ],
)
def test_array_of_traced_values(function):
    point = np.array([0.3, -1.5, 2.0])
    kernel = mithra.kernel(lambda k, v=point: function(mithra.array(v)))
    np.testing.assert_allclose(kernel.evaluate(), function(point), rtol=1e-14)
    kernel = mithra.kernel(lambda k, v=point: function(v))
    np.testing.assert_allclose(kernel.evaluate(), function(point), rtol=1e-14)


@pytest.mark.parametrize(
    ("function", "at", "slope"),
    [
        (np.sinh, 0.0, 1.0),
        (np.arcsinh, 0.0, 1.0),
        (np.arcsinh, -0.75, 0.8),
        (np.arcsin, 0.6, 1.25),
        (np.cbrt, -8.0, 1 / 12),
        (np.log2, 4.0, 0.25 / np.log(2)),
        (special.expit, 0.0, 0.25),
        (lambda x: np.hypot(x, 4.0), 3.0, 0.6),
        (lambda x: np.logaddexp(x, 1.0), 1.0, 0.5),
        (lambda x: np.fmax(x, np.nan), 1.0, 1.0),
    ],
)
def test_slope(function, at, slope):
    found = mithra.estimate(lambda k, x=at: function(x), 1, sensitivities="x")
    assert found.sensitivities["x"].mean == pytest.approx(slope, rel=1e-14)


@pytest.mark.parametrize("length", range(1, 11))
def test_a_sort_is_right_for_all_zeros_and_ones_and_so_for_anything(length):
    ours, theirs = both(lambda *all_of: np.sort(np.stack(all_of, -1)), [0.0, 1.0], length)
    np.testing.assert_array_equal(ours, theirs)


def scribble(a, one):
    a[1][0] = 3.0
    row, column = a[one], a[::-1, 2]
    row[one] = 5.0
    column[1:][one] = 7.0
    a[2] += row
    row *= 2
    a[0, :2] = a[2][[2, 0]]
    a[1:, 1] = a[:-1, 1]
    return a * 1.0 + column


def test_parts_of_an_array_are_views_as_numpys_are():
    kernel = mithra.kernel(lambda k: scribble(k.array((3, 3)), k.int_index()))
    np.testing.assert_array_equal(kernel.evaluate(1), scribble(np.zeros((3, 3)), 1))
    with pytest.raises(ValueError, match="read-only"):
        mithra.kernel(lambda k: k.array(2).fill(1.0)).evaluate()


def test_a_mask_can_be_written_through():
    def floored(k, v=(-1.0, 2.0)):
        v = v.copy()
        v[v < 0] = 0.5
        return v

    assert list(mithra.kernel(floored).evaluate()) == [0.5, 2.0]
