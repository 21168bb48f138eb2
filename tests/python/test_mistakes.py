"""What goes wrong says where and why, and leaves the interpreter as it was."""

import inspect
import math
import pickle
import threading

import mithra
import numpy as np
import pandas as pd
import pytest
from mithra import finance, mining
from python_kernels import european
from scipy import stats

PLAIN = np.arange(3.0)


def in_place(k):
    total = np.zeros(2)
    total += k.normal()


def into_floats(k):
    np.zeros(2)[0] = k.normal()


@pytest.mark.parametrize(
    ("function", "cure"),
    [
        (lambda k: 1.0 if k.normal() > 0 else 0.0, "np.where"),
        (lambda k: max(k.normal(), 0), "np.maximum"),
        (lambda k: 0 < k.normal() < 1, "& | ~"),
        (lambda k: k.normal() > 0 & k.normal(), r"\(a < b\) &"),
        (lambda k: math.exp(k.normal()), "NumPy's functions"),
        (lambda k, t=1.0: math.sqrt(t), "k.fixed"),
        (lambda k: int(k.normal()), "astype"),
        (lambda k: PLAIN[k.int_index()], "k.constant"),
        (lambda k: [1, 2][k.int_index()], "k.constant"),
        (lambda k: k.repeat(k.poisson(2), 0.0, lambda x, _: x), "repeat_while"),
        (lambda k: k.repeat(2, 0, lambda x, _: x + k.normal()), "like 0.0"),
        (lambda k: k.repeat(2, 0.0, lambda x, _: (x, x)), "keep its shape"),
        (lambda k: k.repeat(2, (0.0, 0.0), lambda x, _: None), "comes back as None"),
        (lambda k: k.repeat_until(2, 0.0, lambda x, _: x), "whether it is done"),
        (lambda k: k.repeat_until(2, (0.0, 1.0), lambda x, _: x), "whether it is done"),
        (lambda k: k.branch(True, lambda: 1, lambda: k.normal()), "like 0.0"),
        (lambda k: np.nextafter(k.normal(), 0), "lack the ufunc nextafter"),
        (lambda k: k.curve([0, k.normal()], [1, 2]), "plain array or a parameter"),
        (lambda k: k.tally("t", (2, 2)).add(0), "tally of shape"),
        (lambda k: (k.normal() > 0) + (k.normal() > 1), r"astype\(int\) \+ b or a \| b"),
        (lambda k: (v := k.normal(size=2))[v > 0], "np.where"),
        (lambda k: np.argsort(k.normal(size=2)), "np.argsort cannot"),
        (lambda k: np.max([k.normal(), 0.0]), "mithra.array"),
        (lambda k: stats.norm.cdf(k.normal()), "ndtr"),
        (lambda k: k.normal().astype(np.float32), "can be a float"),
        (lambda k: k.exponential(2.0), "rate=.*scale="),
        (lambda k: k.choice([-1, 1]), "k.constant"),
        (lambda k: k.normal() * 1j, "real number"),
    ],
)
def test_a_mistake_has_its_line_and_its_cure(function, cure):
    with pytest.raises(mithra.TraceError, match=cure) as error:
        mithra.estimate(function)
    assert str(error.value).startswith(f"{__file__}:{function.__code__.co_firstlineno}: ")


@pytest.mark.parametrize("function", [in_place, into_floats])
def test_an_array_of_floats_cannot_take_a_traced_value(function):
    with pytest.raises(mithra.TraceError, match="mithra.array"):
        mithra.estimate(function)


def test_a_write_through_a_traced_row_is_refused_and_not_lost():
    def kernel(k):
        rows = mithra.array([[k.normal(), 0.0], [1.0, 2.0]])
        rows[k.int_index() % 2][0] = 1.0
        return rows.sum()

    with pytest.raises(ValueError, match="read-only"):
        mithra.estimate(kernel)


def test_a_value_cannot_escape_its_trace_loop_or_thread():
    kept, escaped = [], pytest.raises(mithra.TraceError, match=r"test_mistakes.py:\d+: .*outside")

    def keep(k, table=PLAIN):
        kept[:] = k.normal(), k, table
        return kept[0]

    def from_loop(k):
        k.repeat(2, 0.0, lambda x, _: kept.append(x + 1) or x)
        return kept[-1] + 1

    def to_thread(k):
        def use(x):
            with escaped:
                x + 1
            kept.append("refused")

        thread = threading.Thread(target=use, args=[k.normal()])
        thread.start()
        thread.join()
        return 0.0

    mithra.kernel(keep).evaluate()
    x, k, table = kept
    for use in lambda: 2 * x, k.normal, lambda: table[0], lambda: np.interp(x, [0, 1], [0, 1]):
        with escaped:
            use()
        with escaped:
            mithra.kernel(lambda _, use=use: use()).evaluate()
    for function in (
        from_loop,
        lambda _: x,
        lambda k: mithra.kernel(lambda _: k.normal()).evaluate(),
    ):
        with escaped:
            mithra.kernel(function).evaluate()
    mithra.kernel(to_thread).evaluate()
    assert kept[-1] == "refused"


class Own(Exception):
    pass


class Failing(finance.Dynamics):
    volatility = 0.2

    def __init__(self, **methods):
        vars(self).update({"step": lambda step, _: (step.lognormal(0.2), None)} | methods)


FLAT, CALL = finance.BlackScholes(100, 0.0, 0.2), finance.European("call", 100, 1)
paying = lambda function: finance.price(FLAT, finance.Payoff(1, function), greeks=True)
moving = lambda **methods: finance.price(finance.Asset(100, 0, Failing(**methods)), CALL)


@pytest.mark.parametrize(
    "use",
    [
        lambda fail: mithra.estimate(lambda k: fail()),
        lambda fail: mithra.estimate(lambda k: k.repeat(2, 0.0, lambda *_: k.when(1, 0.0, fail))),
        lambda fail: mithra.estimate(lambda k: k.repeat_while(2, 0.0, fail, lambda x, _: x)),
        lambda fail: mithra.estimate(lambda k: k.repeat_until(2, 0.0, fail)),
        lambda fail: mithra.estimate(lambda k: k.branch(k.normal() > 0, fail, lambda: 1.0)),
        lambda fail: mithra.estimate(lambda k: k.branch(k.normal() > 0, lambda: 1, fail)),
        lambda fail: mithra.estimate(european, 2**40, progress=fail),
        lambda fail: mithra.multilevel(fail, tolerance=1),
        lambda fail: (
            mithra.Job(range(2)).aggregate(mithra.Traced(abs, fail, associative=True)).run()
        ),
        lambda fail: mithra.Job(range(2)).aggregate(mithra.Sum()).finish(fail).run(),
        lambda fail: paying(lambda market: market.walk(2, 0.0, fail)),
        lambda fail: paying(lambda market: market.exercise(2, 0.0, fail)),
        lambda fail: paying(lambda market: market.walk_above(90, 2, 0.0, fail)),
        lambda fail: moving(step=fail),
        lambda fail: moving(start=fail),
        lambda fail: moving(steps=fail),
    ],
)
def test_an_exception_of_the_users_reaches_them_unchanged(use):
    raised = Own("mine")

    def fail(*_):
        raise raised

    with pytest.raises(Own) as error:
        use(fail)
    assert error.value is raised
    assert error.traceback[-1].name == "fail"
    assert (vars(raised), raised.__cause__) == ({}, None)
    assert mithra.estimate(european, 1000).paths == 1000


def test_a_failed_item_names_the_python_line():
    def stuck(k):
        return k.repeat_until(5, 0.0, lambda x, _: (x, k.index() < 3))

    line = inspect.getsourcelines(stuck)[1] + 1
    with pytest.raises(mithra.ItemError, match=f"item 3: .* cap.*test_mistakes.py:{line}") as error:
        mithra.estimate(stuck)
    assert pickle.loads(pickle.dumps(error.value)).position == 3


def test_nan_has_a_cure_in_python():
    with pytest.raises(mithra.ItemError, match="np.where") as error:
        mithra.estimate(lambda k: np.sqrt(4 - k.index()))
    assert error.value.position == 5


JOB = mithra.Job(range(9)).aggregate(mithra.Sum())


@pytest.mark.parametrize(
    ("field", "use"),
    [
        ("paths", lambda: mithra.estimate(european, -1)),
        ("paths", lambda: mithra.estimate(european, 2.5)),
        ("seed", lambda: mithra.estimate(european, seed=2**64)),
        ("sequence", lambda: mithra.estimate(european, sequence="halton")),
        ("tolerance", lambda: mithra.estimate(european, tolerance=math.nan)),
        ("antithetic", lambda: mithra.estimate(european, antithetic="no")),
        ("parameter", lambda: mithra.estimate(european(volatility=0.2))),
        ("parameter", lambda: mithra.estimate(european, sensitivities=["spot"])),
        ("vol", lambda: mithra.estimate(european(vol="0.2"))),
        ("vol", lambda: mithra.estimate(european(vol=math.nan))),
        ("vol", lambda: mithra.estimate(european(vol=[0.1, 0.2]))),
        ("vol", lambda: european(vol=pd.Series({"B": 0.0, "A": 1.0}))),
        ("vol", lambda: european(vol=2**53 + 1).evaluate()),
        ("vol", lambda: european(vol=[2**53 + 1])),
        ("scale", lambda: mithra.estimate(lambda k: k.normal(0, -1))),
        ("expiry", lambda: finance.European("call", 1, np.timedelta64(1, "ns"))),
        (
            "the number of the kernel's columns",
            lambda: mithra.Job(np.eye(3)).apply(lambda k, row: row).aggregate(mithra.Sum()).run(),
        ),
        ("'x'", lambda: mithra.estimate(lambda k, x: x)),
        ("size", lambda: mithra.estimate(lambda k: k.normal(size=10**12))),
        ("threads", lambda: mithra.Cpu(threads=10**6)),
        ("backend", lambda: JOB.run(mithra.Cpu)),
        ("the range", lambda: mithra.Job(range(0, 9, 2))),
        ("the aggregator", lambda: JOB.aggregate(mithra.Sum).run()),
        ("bins", lambda: JOB.aggregate(mithra.Histogram(10**12, (0, 1))).run()),
        ("partial", lambda: JOB.output(mithra.Partial(b"\xff" * 40))),
        ("the text", lambda: mithra.Kernel.from_json("[" * 10**5)),
        (
            "the size of what Collect keeps",
            lambda: mithra.Job(range(10**13)).aggregate(mithra.Collect()).run(),
        ),
        ("volatility", lambda: finance.BlackScholes(100, 0.05, -0.2)),
        ("kind", lambda: finance.European("straddle", 100, 1)),
        ("model", lambda: finance.price(CALL, FLAT)),
        ("k", lambda: mining.KMeans(5).fit([[0.0], [1.0]])),
    ],
)
def test_bad_input_names_its_field(field, use):
    with pytest.raises(mithra.InvalidInput) as error:
        use()
    assert error.value.field == field


ODD = [
    None,
    -1,
    0,
    2**70,
    1e300,
    math.nan,
    "x",
    b"",
    [],
    [[]],
    [None],
    {},
    np.ones((2, 2)),
    object(),
]
CALLS = [
    (mithra.estimate, european, 1000),
    (mithra.tail_risk, european, 0.5, 1000),
    (finance.price, FLAT, CALL, 1000),
    (finance.exposures, FLAT, CALL, [0.5], 0.9, 1000),
    (finance.ladder, FLAT, CALL, [finance.Scenario(0.1)], 1000),
    (finance.Heston, 100, 0.0, 0.04, 2.0, 0.04, 0.3, -0.5),
    (finance.LocalVolatility, 100, 0.0, [1.0], [100.0], [[0.2]]),
    (finance.Correlated, [FLAT], [[1.0]]),
    (finance.Swap, "payer", 100, 0.03, [1.0, 2.0]),
    (finance.Basket, "call", 1.0, 1.0, [1.0]),
    (finance.Positions, [(1, CALL)]),
    (mining.align, ["ACGT", "AC"]),
    (JOB.run,),
    (JOB.run_part, range(3)),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)
def test_any_argument_is_taken_or_gets_a_typed_error(call, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    function, *usual = call
    arguments, refused = inspect.signature(function).bind(*usual).arguments, 0
    for name in inspect.signature(function).parameters:
        for odd in ODD:
            try:
                function(**arguments | {name: odd})
            except mithra.Error as error:
                assert not isinstance(error, mithra.InternalError), (name, odd)
                refused += 1
    assert refused > len(ODD) // 2
    assert "panicked" not in capfd.readouterr().err
