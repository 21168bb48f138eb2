"""The kernel language: parameters, loops, draws, tables and tallies."""

import collections
import math
import pickle

import mithra
import numpy as np
import pytest
from scipy import stats


def values(kernel, paths):
    return mithra.Job(range(paths)).apply(kernel).aggregate(mithra.Collect()).run()


def test_changing_a_parameter_traces_nothing():
    traces = []

    @mithra.kernel
    def total(k, scale=2, weights=(1.0, 2.0)):
        traces.append(1)
        return scale * weights.sum() + k.param("more", 0.5)

    assert total.evaluate() == 6.5
    assert total(scale=0.5, more=0).evaluate() == 1.5
    assert total(weights=np.array([3, 4]))(scale=1).evaluate() == 7.5
    assert total.evaluate() == 6.5
    assert len(traces) == 1
    assert total(weights=[1, 1, 1]).evaluate() == 6.5


def test_a_parameter_keeps_the_array_as_it_was_given():
    weights = np.ones(2)
    kernel = mithra.kernel(lambda k, w=(0.0, 0.0): w[0] + w[1])(w=weights)
    weights[:] = 5
    assert kernel.evaluate() == 2


def test_what_shapes_the_program_is_traced_again_for_each_value():
    @mithra.kernel
    def walk(k, steps=3, double=False, years=4.0, knots=(0.0, 2.0), extra=None):
        total = k.repeat(steps, 0.0, lambda total, _: total + (2 if double else 1))
        total += math.sqrt(k.fixed(years)) + np.interp(k.index() + 1, knots, [0.0, 10.0])
        return total if extra is None else total + extra

    assert walk.evaluate() == 3 + 2 + 5
    assert walk(steps=5, double=True).evaluate() == 10 + 2 + 5
    assert walk(years=9.0, knots=[0, 4]).evaluate() == 3 + 3 + 2.5
    assert [walk(extra=x).evaluate() for x in (1, 2.5, None)] == [11, 12.5, 10]
    with pytest.raises(mithra.InvalidInput, match="'years'; it is no traced number"):
        mithra.estimate(walk, sensitivities=["years"])
    assert mithra.estimate(walk(extra=1), 1, gradient=True).gradient.keys() == {"extra"}


def test_an_annotated_parameter_is_an_integer():
    @mithra.kernel
    def shifted(k, by: int = 40):
        return ((k.int_index() + 1) << by) + 1

    assert shifted(by=60).evaluate(2) == 3 * 2**60 + 1
    with pytest.raises(mithra.InvalidInput, match="by is 1.5"):
        shifted(by=1.5).evaluate()


def test_a_kernel_within_another_is_its_function():
    square = mithra.kernel(lambda k, x=2.0, plus=0.0: x * x + plus)(plus=1.0)
    assert mithra.kernel(lambda k, y=3.0: square(k, x=y + 1))(y=4).evaluate() == 26


def test_collatz_by_both_open_loops():
    def plain(n):
        steps = 0
        while n > 1:
            n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
        return steps

    def traced(k):
        after = lambda n: np.where(n % 2 == 0, n // 2, 3 * n + 1)
        start = {"n": k.int_index() + 2, "steps": 0}
        step = lambda s, _: {"steps": s["steps"] + 1, "n": after(s["n"])}
        first = k.repeat_while(500, start, lambda s: s["n"] > 1, step)
        second = k.repeat_until(500, start, lambda s, i: (step(s, i), after(s["n"]) == 1))
        return first["steps"], second["steps"]

    assert [list(own) for own in values(traced, 300)] == [[plain(n + 2) for n in range(300)]] * 2


def test_a_state_keeps_its_shape():
    Point = collections.namedtuple("Point", "place seen")

    def kernel(k):
        start = [Point(np.zeros((2, 2)), False), None]
        move = lambda s, i: (Point(s[0].place + np.eye(2) * i, s[0].seen | (i == 2)), None)
        return k.repeat(4, start, move)[0]

    found = mithra.kernel(kernel).evaluate()
    assert (found["place"].tolist(), found["seen"]) == ([[6, 0], [0, 6]], True)


def test_only_its_items_run_a_branch():
    def kernel(k):
        n, odd = k.int_index(), k.tally("odd", 1)
        k.when(n % 2, None, lambda _: odd.add(0))
        return k.branch(n > 0, lambda: (12 // n, 0.5), lambda: (-1, 2))

    job = mithra.Job(range(5)).apply(kernel)
    (quotients, halves), tallies = job.aggregate(mithra.Collect(), mithra.Tallies()).run()
    assert (list(quotients), list(halves)) == ([-1, 12, 6, 4, 3], [2, 0.5, 0.5, 0.5, 0.5])
    assert tallies["odd"].sum == [2]


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda k: k.normal(3, 2), stats.norm(3, 2)),
        (lambda k: k.uniform(-1, 3), stats.uniform(-1, 4)),
        (lambda k: k.exponential(rate=4), stats.expon(scale=0.25)),
        (lambda k: k.exponential(scale=4), stats.expon(scale=4)),
        (lambda k: k.gamma(0.5, 3), stats.gamma(0.5, scale=3)),
        (lambda k: k.beta(2, 5), stats.beta(2, 5)),
        (lambda k: k.chi_squared(3), stats.chi2(3)),
        (lambda k: k.student_t(4), stats.t(4)),
        (lambda k: k.poisson(30), stats.poisson(30)),
        (lambda k, n=20: k.binomial(n, 0.3), stats.binom(20, 0.3)),
        (lambda k: k.integer(-3, 4), stats.randint(-3, 4)),
        (lambda k: k.choice(weights=[1, 2, 1]), stats.binom(2, 0.5)),
        (lambda k, w=(1, 2, 1): k.choice(weights=w), stats.binom(2, 0.5)),
        (lambda k: k.direction()[2], stats.uniform(-1, 2)),
        (lambda k: k.normal(size=(2, 2)).sum(), stats.norm(0, 2)),
        (lambda k: k.normal([1, 2], 1).sum(), stats.norm(3, 2**0.5)),
        (lambda k: k.correlated([[1, 0.5], [0.5, 1]]).sum(), stats.norm(0, 3**0.5)),
        (lambda k: k.bridge(4, 2).normals(3).sum(), stats.norm(0, 2**0.5)),
        (lambda k: k.bridge([0.1, 2.0]).normals(1)[0], stats.norm()),
    ],
)
def test_distribution(draw, law):
    drawn = values(draw, 40_000)
    for point in law.ppf([0.1, 0.5, 0.8]):
        assert np.mean(drawn <= point) == pytest.approx(law.cdf(point), abs=0.011)


GRID = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    "read",
    [
        lambda t, i: t[i, 3 - i],
        lambda t, i: t[i].sum() + t[:, i][1],
        lambda t, i: t[-1, i] + t[0, -2] + len(t) + t.T[3, 1],
        lambda t, i: sum(row[i] for row in t),
    ],
)
def test_a_table_is_indexed_as_an_array_is(read):
    expected = [read(GRID, i) for i in range(3)]
    assert list(values(lambda k, t=GRID: read(t, k.int_index()), 3)) == expected
    assert list(values(lambda k: read(k.constant(GRID), k.int_index()), 3)) == expected


def test_an_index_is_checked_along_its_own_axis():
    with pytest.raises(
        mithra.ItemError, match="axis 1 of table 't' is 4.*test_kernels.py"
    ) as error:
        values(lambda k, t=GRID: t[0, k.index()], 9)
    assert error.value.position == 4
    assert list(values(lambda k, t=GRID: t.clamped()[1, k.index() - 1], 6)) == [4, 4, 5, 6, 7, 7]


def test_an_array_is_written_at_a_traced_index():
    def fibonacci(k):
        known = k.array(12)
        known[:2] = 1

        def step(_, i):
            known[i + 2] = known[i] + known[i + 1]

        k.repeat(10, None, step)
        return known[k.index()]

    assert list(values(fibonacci, 12)) == [1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144]


def test_a_tally_has_its_shape():
    def kernel(k):
        n = k.int_index()
        k.tally("grid", (2, 3)).cropped().add((n % 2, n // 2), n)
        return 0.0

    found = mithra.Job(range(8)).apply(kernel).aggregate(mithra.Tallies()).run()
    assert found["grid"].sum.tolist() == [[0, 2, 4], [1, 3, 5]]


def test_a_pickled_kernel_needs_no_function():
    kernel = mithra.kernel(lambda k, x, a=2.0, t=(1.0, 2.0), f=np.exp: {"y": f(a) * t[1] * x})
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(kernel(a=0.0).with_seed(4)))))
    job = mithra.Job({"x": [1, 2]}).aggregate(mithra.Sum())
    assert job.apply(copy).run() == {"y": 6.0}
    assert job.apply(copy(t=[0, 5])).run() == {"y": 15.0}
    assert repr(copy) == "<Kernel <lambda>(a=0.0), seed 4, f64>"
    with pytest.raises(mithra.InvalidInput, match="no function to trace again"):
        job.apply(copy(t=[1, 2, 3])).run()
